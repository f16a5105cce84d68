"""Cluster a simulated market, to see what the command does.

examples:
  asset-clusters demo
  asset-clusters demo --seed 7 --format json
"""

import argparse

import asset_clusters as ac
from asset_clusters.cli import data, fit, output

_GROUPS = {"TECH": 14, "BANK": 11, "OIL": 8, "FOOD": 6, "MINE": 4}
_DAYS = 750


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output.add_format(parser)
    parser.add_argument("--seed", type=int, default=0, help="of the simulation (default: 0)")


def run(options: argparse.Namespace) -> None:
    market = ac.simulate_market(
        [*_GROUPS.values()], _DAYS, tail=4, volatility=0.4, seed=options.seed
    )
    labels = market.labels.tolist()
    group_of_size = {size: group for group, size in _GROUPS.items()}
    assets = tuple(
        f"{group_of_size[labels.count(label)]}{labels[: column + 1].count(label)}"
        for column, label in enumerate(labels)
    )
    returns = ac.Panel(values=market.returns, assets=assets)
    tell = print if options.format == "table" else output.notify
    tell(
        f"A simulated market: {_DAYS} days of {len(assets)} made-up assets in {len(_GROUPS)} "
        "planted groups, which their names reveal."
    )
    result = ac.find_clusters(returns)
    fit.print_result(result, options.format, data.Loaded(returns, {}, []))
    outcome = "match" if result.labels.tolist() == labels else "differ from"
    tell(f"The clusters {outcome} the planted groups. Next, try: asset-clusters fit YOUR_FILE.csv")
