"""Count the independent trials among backtests, and test the best one for skill.

examples:
  asset-clusters trials backtests.csv
  asset-clusters trials equity_curves.csv --prices --format json
"""

import argparse

import asset_clusters as ac
from asset_clusters.cli import data, model, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output.add_format(parser)
    data.add_arguments(parser)
    model.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    estimator = model.estimator(options)
    loaded = data.load(options)
    trials = ac.analysis.effective_trials(
        loaded.returns, estimator=estimator, weights=model.weights(options, loaded.returns)
    )
    figures = {
        "n_trials": loaded.returns.n_assets,
        "k": trials.clusters.k,
        "effective_count": trials.effective_count,
        "best": trials.best,
        "sharpe_ratio": trials.sharpe_ratio,
        "deflated_sharpe_ratio": trials.deflated_sharpe_ratio,
        "p_value": trials.p_value,
    }
    if options.format == "table":
        print(trials)
    elif options.format == "csv":
        output.print_csv([*figures], [figures.values()])
    else:
        clusters = {"assets": trials.clusters.assets, "labels": trials.clusters.labels.tolist()}
        output.print_json(figures | clusters | {"set_aside": loaded.set_aside})
