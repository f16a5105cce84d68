"""The command as a whole process, beside a short skfolio script."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import asset_clusters as ac
from benchmarks.harness import Job, market

_SCRIPT = """
import sys, pandas as pd
from skfolio.cluster import HierarchicalClustering
from skfolio.distance import PearsonDistance
returns = pd.read_csv(sys.argv[1], index_col=0).pct_change().dropna()
def labels(rows):
    return HierarchicalClustering().fit(PearsonDistance().fit(rows).distance_).labels_
"""
_FIT = "print(labels(returns))"
_TRACK = "print([labels(returns[end - 252 : end]) for end in range(252, len(returns) + 1, 21)])"
_TRIALS = """
import numpy as np
zeros, rng = np.zeros(returns.shape[1]), np.random.default_rng(0)
draws = rng.multivariate_normal(zeros, np.corrcoef(returns.T), 2000, method="eigh")
print(labels(returns), draws.max(axis=1).mean())
"""
_DESK = """
found = pd.Series(labels(returns), returns.columns)
known, book = (pd.read_csv(path, index_col=0).squeeze() for path in sys.argv[2:])
print(pd.crosstab(found, known), (book * (returns.cov() @ book)).groupby(found).sum())
"""


def jobs() -> Iterator[Job]:
    compileall.compile_dir(Path(ac.__file__).parent, quiet=1)  # As installing does.
    with tempfile.TemporaryDirectory() as folder:
        for n_assets, n_rows in ((20, 250), (3000, 2520), (471, 1440)):
            path = _prices(Path(folder), n_assets, n_rows)
            size = f"{n_assets:,} assets x {n_rows:,} rows"
            yield _job("`asset-clusters fit`, gzipped CSV", size, ["fit", path], _FIT, [path])
        yield _job("`asset-clusters track`", size, ["track", path], _TRACK, [path])
        yield _job("`asset-clusters trials`", size, ["trials", path], _TRIALS, [path])
        groups, book = _groups_and_book(Path(folder), n_assets)
        arguments = ["fit", path, "--groups", groups, "--book", book]
        name = "`asset-clusters fit --groups --book`"
        yield _job(name, size, arguments, _DESK, [path, groups, book])
        yield Job(
            name="`asset-clusters fit --report`",
            size=size,
            ours=lambda: _command("fit", path, "--report", f"{folder}/report.html"),
        )
        yield Job(name="`asset-clusters --help`", size="", ours=lambda: _command("--help"))
        yield Job(
            name="`asset-clusters fit`, first run, compiling",
            size=size,
            ours=lambda: _command("fit", path, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)),
        )


def _prices(folder: Path, n_assets: int, n_rows: int) -> str:
    prices = 50 * np.cumprod(1 + market(n_assets, n_rows), axis=0)
    frame = pd.DataFrame(prices, index=pd.bdate_range("2015-01-05", periods=n_rows, name="date"))
    path = folder / f"{n_assets}.csv.gz"
    frame.add_prefix("S").round(4).to_csv(path, compression={"method": "gzip", "compresslevel": 3})
    return str(path)


def _groups_and_book(folder: Path, n_assets: int) -> tuple[str, str]:
    rng, assets = (
        np.random.default_rng(0),
        pd.Index(map("S{}".format, range(n_assets)), name="asset"),
    )
    groups, book = f"{folder}/groups.csv", f"{folder}/book.csv"
    pd.Series(rng.choice([*"ABCDEFGHIJK"], n_assets), assets, name="sector").to_csv(groups)
    pd.Series(rng.dirichlet(np.ones(n_assets)), assets, name="weight").to_csv(book)
    return groups, book


def _job(name: str, size: str, arguments: Sequence[str], script: str, files: Sequence[str]) -> Job:
    return Job(
        name=name,
        size=size,
        ours=lambda: _command(*arguments),
        peer_name="skfolio script",
        peer=lambda: _python("-c", _SCRIPT + script, *files),
    )


def _command(*arguments: str, **environment: str) -> None:
    _python("-m", "asset_clusters", *arguments, **environment)


def _python(*arguments: str, **environment: str) -> None:
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
