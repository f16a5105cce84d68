"""Follow clusters through time, under ids that persist.

examples:
  asset-clusters track prices.csv
  asset-clusters track prices.csv --window 504 --step 63 --format csv
"""

import argparse

import asset_clusters as ac
from asset_clusters.cli import data, model, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output.add_format(parser)
    parser.add_argument("--window", type=int, default=252, help="rows in a window (default: 252)")
    parser.add_argument("--step", type=int, default=21, help="rows between windows (default: 21)")
    data.add_arguments(parser)
    model.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    estimator = model.estimator(options)
    returns = data.load(options, screen=False).returns  # Screening it all would look ahead.
    tracking = ac.analysis.track(
        returns,
        window=options.window,
        step=options.step,
        estimator=estimator,
        weights=model.weights(options, returns),
    )
    ends, labels = tracking.ends.tolist(), tracking.labels.tolist()
    if options.format == "table":
        print(tracking)
    elif options.format == "csv":
        dates = tracking.dates or [None] * len(ends)
        output.print_csv(
            ("end", "date", "asset", "cluster"),
            (
                (end, date, asset, label)
                for end, date, window in zip(ends, dates, labels, strict=True)
                for asset, label in zip(tracking.assets, window, strict=True)
            ),
        )
    else:
        output.print_json(
            {
                "assets": tracking.assets,
                "ends": ends,
                "dates": tracking.dates,
                "k": tracking.k.tolist(),
                "labels": labels,
                "turnover": tracking.turnover.tolist(),
                "events": [event._asdict() for event in tracking.events],
                "set_aside": tracking.set_aside,
            }
        )
