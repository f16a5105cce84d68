"""`fit` clusters a saved matrix as the library does."""

import json

import numpy as np
import pandas as pd
import pytest

import asset_clusters as ac
from asset_clusters.cli.main import main
from asset_clusters.io import read_returns

SAVED = {
    "correlation": lambda r: r.corr().to_csv(),
    "covariance without row names": lambda r: r.cov().to_csv(index=False),
    "no header either": lambda r: r.cov().to_csv(index=False, header=False),
    "as R writes it": lambda r: r.corr().to_csv(sep=" ", index_label=False),
    "rows in another order": lambda r: r.cov()[::-1].to_csv(),
    "one triangle": lambda r: r.corr().where(np.tri(12, dtype=bool)).to_csv(),
    "rounded, with decimal commas": lambda r: r.corr().round(3).to_csv(sep=";", decimal=","),
    "numbers as tickers": lambda r: r.set_axis(range(7290, 7170, -10), axis=1).corr().to_csv(),
    "distances": lambda r: np.sqrt((1 - r.corr()) / 2).to_csv(),
}


@pytest.fixture
def fit(planted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    returns = pd.DataFrame(planted.returns).add_prefix("A")

    def fit(options, write=SAVED["correlation"], status=0):
        (tmp_path / "m.csv").write_text(write(returns))
        assert main(["fit", "m.csv", "--format", "json", *options.split()]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return fit


@pytest.mark.parametrize("write", SAVED.values(), ids=SAVED)
def test_a_saved_matrix_gives_the_planted_groups(fit, planted, write):
    result = fit("--observations 250", write)
    assert (result["labels"], result["n_observations"]) == (planted.labels.tolist(), 250)


def test_the_count_of_rows_is_asked_for_only_if_the_rule_needs_it(fit, planted, tmp_path):
    assert "--observations" in fit("", status=2)
    result = fit("--rule silhouette --report page.html")
    assert (result["labels"], result["n_observations"]) == (planted.labels.tolist(), None)
    assert "correlation matrix" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("option", ["--half-life 9", "--start 2020", "--returns", "--percent"])
def test_an_option_for_rows_is_refused(fit, option):
    assert option.split()[0] in fit(f"--observations 250 {option}", status=2)


def test_other_mistakes_name_their_cause(fit):
    assert "is for a saved matrix" in fit("--observations 9", lambda r: r.to_csv(), status=2)
    lopsided = fit("-k 3", lambda r: (r.corr() - np.tri(12, k=-1) / 50).to_csv(), status=2)
    assert "not symmetric" in lopsided
    with pytest.raises(ac.InputError, match="holds a matrix.*from_correlation"):
        read_returns("m.csv")
