"""Cluster the assets in files of prices or returns.

examples:
  asset-clusters fit prices.csv
  asset-clusters fit prices.csv.gz --start 2020 --half-life 126 --format json
  asset-clusters fit quotes/ -k 11 --linkage average --dependence spearman
  asset-clusters fit returns.xlsx --config model.toml --report clusters.html
"""

import argparse
import importlib
import shutil
from pathlib import Path

import asset_clusters as ac
from asset_clusters.cli import data, model, output
from asset_clusters.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output.add_format(parser)
    parser.add_argument(
        "--report", type=Path, metavar="PAGE.html", help="also write a page with pictures"
    )
    data.add_arguments(parser)
    model.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    estimator = model.estimator(options)
    if options.report is not None:
        _check_report(options.report)
    loaded = data.load(options)
    result = ac.clusterise(
        ac.factory(estimator, model.weights(options, loaded.returns)), loaded.returns
    )
    if options.report is not None:
        _write_report(options, loaded, result)
    print_result(result, options.format, loaded)


def print_result(result: "ac.Clusters", form: str, loaded: data.Loaded) -> None:
    """Print a clustering as a table, JSON or CSV."""
    summary = result.summary()
    if form == "table":
        print(summary.to_text(shutil.get_terminal_size((100, 24)).columns))
        return
    if result.filled_pairs:
        output.notify(summary.headlines()[-1])
    if form == "csv":
        output.print_csv(summary.assets[0]._fields, summary.assets)
        return
    output.print_json(
        {
            "k": result.k,
            "assets": result.assets,
            "labels": result.labels.tolist(),
            "silhouettes": result.silhouettes.tolist(),
            "clusters": [row._asdict() for row in summary.clusters],
            "scores": result.scores,
            "runners_up": result.runners_up,
            "n_observations": loaded.returns.n_observations,
            "filled_pairs": result.filled_pairs,
            "set_aside": loaded.set_aside,
        }
    )


def _check_report(path: Path) -> None:
    # The suffix is required so that a slip such as `--report *.csv` cannot overwrite data.
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report writes a page, so {str(path)!r} must end in .html.")
    if not path.parent.is_dir():
        raise InputError(f"The folder for --report, {str(path.parent)!r}, does not exist.")
    importlib.import_module("asset_clusters.plot")  # Without matplotlib, fail before the work.


def _write_report(options: argparse.Namespace, loaded: data.Loaded, result: "ac.Clusters") -> None:
    from asset_clusters.io.atomic import replacing
    from asset_clusters.plot import report

    names, dates = [Path(file).name for file in options.files], loaded.returns.dates
    settings = {"Files": ", ".join(names), "Rows": f"{loaded.returns.n_observations:,}"}
    if dates is not None:
        settings["Rows"] += f", from {dates[0]} to {dates[-1]}"
    if options.half_life is not None:
        settings["Half-life"] = f"{options.half_life:g} rows"
    title = f"Clusters of {names[0]}" if len(names) == 1 else "Asset clusters"
    page = report(result, title=title, notices=loaded.notices, settings=settings)
    with replacing(options.report) as file:
        file.write(page.encode("utf-8", "backslashreplace"))
    output.notify(f"Wrote {options.report}")
