"""Cluster the assets in files of prices or returns, or in a saved matrix.

examples:
  asset-clusters fit prices.csv
  asset-clusters fit prices.csv.gz --start 2020 --half-life 126 --format json
  asset-clusters fit quotes/ -k 11 --linkage average --dependence spearman
  asset-clusters fit correlations.csv --observations 750
  asset-clusters fit returns.xlsx --config model.toml --report clusters.html
"""

import argparse
import importlib
import shutil
from pathlib import Path

import asset_clusters as ac
from asset_clusters.cli import data, model, output
from asset_clusters.core.errors import InputError

_ROUNDING = 1e-6
_NEED_ROWS = {
    "kind": "--prices, --returns or --features",
    "percent": "--percent",
    "date_order": "--date-order",
    "start": "--start",
    "end": "--end",
    "half_life": "--half-life",
    "dependence": "--dependence",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output.add_format(parser)
    parser.add_argument(
        "--report", type=Path, metavar="PAGE.html", help="also write a page with pictures"
    )
    parser.add_argument(
        "--observations", type=int, metavar="T", help="the number of rows behind a saved matrix"
    )
    data.add_arguments(parser)
    model.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    from asset_clusters.io.market_data.reader import MatrixFileError

    estimator = model.estimator(options)
    if options.report is not None:
        _check_report(options.report)
    try:
        loaded = data.load(options)
    except MatrixFileError as found:
        if options.files[1:] or Path(options.files[0]).is_dir():
            raise
        loaded, result = _fit_matrix(options, estimator, found.matrix)
    else:
        if options.observations is not None:
            raise InputError("--observations is for a saved matrix, not returns. Leave it out.")
        weighted = ac.factory(estimator, model.weights(options, loaded.returns))
        result = ac.clusterise(weighted, loaded.returns)
    if options.report is not None:
        _write_report(options, loaded, result)
    print_result(result, options.format, loaded)


def _fit_matrix(
    options: argparse.Namespace, estimator: "ac.AbstractClustersEstimator", matrix: "ac.Panel"
) -> tuple[data.Loaded, "ac.Clusters"]:
    for name, option in _NEED_ROWS.items():
        if getattr(options, name) is not None:
            raise InputError(f"{option} does not apply to a saved matrix. Leave it out.")
    diagonal = matrix.values.diagonal()
    kind, wrap = "covariance", ac.from_covariance
    if abs(diagonal).max() <= _ROUNDING * abs(matrix.values).max():
        kind, wrap = "distance", ac.from_distance
    elif abs(diagonal - 1).max() <= _ROUNDING:
        kind, wrap = "correlation", ac.from_correlation
    output.notify(notice := f"Read the values as a {kind} matrix.")
    try:
        result = ac.clusterise(estimator, wrap(matrix, n_observations=options.observations))
    except InputError as error:
        # Any step may ask for the count, a plugin's too, and names it as the library does.
        if options.observations is not None or "n_observations" not in str(error):
            raise
        raise InputError(
            "This method needs the number of rows behind the matrix. Give it with --observations."
        ) from None
    return data.Loaded(matrix, {}, [notice], is_matrix=True), result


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
            "n_observations": _n_rows(loaded, result),
            "filled_pairs": result.filled_pairs,
            "set_aside": loaded.set_aside,
        }
    )


def _n_rows(loaded: data.Loaded, result: "ac.Clusters") -> int | None:
    count = result.n_observations if loaded.is_matrix else loaded.returns.n_observations
    return None if count is None else round(count)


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
    n_rows = _n_rows(loaded, result)
    settings = {"Files": ", ".join(names), "Rows": "not known" if n_rows is None else f"{n_rows:,}"}
    if dates is not None:
        settings["Rows"] += f", from {dates[0]} to {dates[-1]}"
    if options.half_life is not None:
        settings["Half-life"] = f"{options.half_life:g} rows"
    title = f"Clusters of {names[0]}" if len(names) == 1 else "Asset clusters"
    page = report(result, title=title, notices=loaded.notices, settings=settings)
    with replacing(options.report) as file:
        file.write(page.encode("utf-8", "backslashreplace"))
    output.notify(f"Wrote {options.report}")
