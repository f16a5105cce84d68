"""Cluster the assets in files of prices or returns, or in a saved matrix.

examples:
  asset-clusters fit prices.csv
  asset-clusters fit prices.csv.gz --start 2020 --half-life 126 --format json
  asset-clusters fit quotes/ -k 11 --linkage average --dependence spearman
  asset-clusters fit prices.csv --groups sectors.csv --format csv
  asset-clusters fit prices.csv --factors styles.csv --book weights.csv
  asset-clusters fit correlations.csv --observations 750
  asset-clusters fit returns.xlsx --config model.toml --report clusters.html
"""

import argparse
import importlib
import shutil
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path

import asset_clusters as ac
from asset_clusters.cli import data, model, output
from asset_clusters.core.errors import InputError

_ROUNDING = 1e-6
# Fifty resamples give a confidence to within about 0.07, in seconds for up to 1,000 assets.
_RESAMPLES, _MOST_RESAMPLED = 50, 1000
_NEED_ROWS = {
    "kind": "--prices, --returns or --features",
    "percent": "--percent",
    "date_order": "--date-order",
    "start": "--start",
    "end": "--end",
    "half_life": "--half-life",
    "dependence": "--dependence",
    "factors": "--factors",
    "book": "--book",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output.add_format(parser)
    parser.add_argument(
        "--report", type=Path, metavar="PAGE.html", help="also write a page with pictures"
    )
    parser.add_argument(
        "--observations", type=int, metavar="T", help="the number of rows behind a saved matrix"
    )
    add = parser.add_argument_group("what you know already").add_argument
    add("--groups", type=Path, metavar="FILE", help="each asset's known group, to compare with")
    add("--group-column", metavar="NAME", help="the column of that file that holds them")
    add("--factors", type=Path, metavar="FILE", help="prices or returns of factors to remove first")
    add("--book", type=Path, metavar="FILE", help="each asset's weight, to split risk by cluster")
    data.add_arguments(parser)
    model.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    from asset_clusters.io.market_data.reader import MatrixFileError

    estimator = model.estimator(options)
    if options.report is not None:
        _check_report(options.report)
    if options.group_column is not None and options.groups is None:
        raise InputError("--group-column names a column of the --groups file. Give that too.")
    try:
        loaded = data.load(options)
    except MatrixFileError as found:
        if options.files[1:] or Path(options.files[0]).is_dir():
            raise
        loaded = data.Loaded(found.matrix, {}, [], is_matrix=True)
    known, book = _read_lists(options, loaded)
    if book and loaded.file and loaded.file.unit_doubt:
        raise InputError(
            f"{loaded.file.unit_doubt} The book's risk depends on the unit, so give --percent if "
            "1.5 means 1.5%, or --no-percent if 0.015 does. All files must share that unit."
        )
    result = (_fit_matrix if loaded.is_matrix else _fit_returns)(options, estimator, loaded)
    comparison = None if known is None else ac.analysis.compare(result, known)
    risk = None if book is None else ac.analysis.risk_by_cluster(book, result, loaded.returns)
    if options.report is not None:
        shown = _resampled(options, loaded, estimator) or result
        _write_report(options, loaded, shown, _n_rows(loaded, result), known, book)
    print_result(result, options.format, loaded, comparison, risk)


def _tell(loaded: data.Loaded, notice: str) -> None:
    """Give a notice now, and keep it for the report."""
    output.notify(notice)
    loaded.notices.append(notice)


def _read_lists(
    options: argparse.Namespace, loaded: data.Loaded
) -> tuple[dict[Hashable, str | None] | None, dict[Hashable, float] | None]:
    """The known groups and the book, each None unless its file is given."""
    from asset_clusters.io.asset_lists import read_book_file, read_groups_file

    def read[Read](reader: Callable[[str | None], tuple[Read, list[str]]]) -> Read:
        # --encoding may be meant for the returns alone.
        try:
            found, notices = reader(None)
        except InputError:
            if options.encoding is None:
                raise
            found, notices = reader(options.encoding)
        for notice in notices:
            _tell(loaded, notice)
        return found

    assets, column = loaded.returns.assets, options.group_column
    known = options.groups and read(partial(read_groups_file, options.groups, assets, column))
    return known, options.book and read(partial(read_book_file, options.book, assets))


def _read_factors(options: argparse.Namespace, loaded: data.Loaded) -> ac.Panel:
    """Factors often come from another source, so the reading options apply only where needed."""
    try:
        factors = ac.io.read_returns(options.factors)
    except InputError:
        factors = ac.io.read_returns(
            options.factors,
            kind=options.kind,
            date_order=options.date_order,
            decimal=options.decimal,
            percent=options.percent,
            encoding=options.encoding,
        )
    for notice in factors.notices:
        _tell(loaded, f"Factors: {notice}")
    return factors


def _fit_returns(
    options: argparse.Namespace, estimator: ac.AbstractClustersEstimator, loaded: data.Loaded
) -> ac.Clusters:
    if options.observations is not None:
        raise InputError("--observations is for a saved matrix, not returns. Leave it out.")
    factors = None if options.factors is None else _read_factors(options, loaded)
    weighted = ac.factory(estimator, model.weights(options, loaded.returns))
    return ac.clusterise(weighted, loaded.returns, factors=factors)


def _fit_matrix(
    options: argparse.Namespace, estimator: ac.AbstractClustersEstimator, loaded: data.Loaded
) -> ac.Clusters:
    for name, option in _NEED_ROWS.items():
        if getattr(options, name) is not None:
            raise InputError(f"{option} does not apply to a saved matrix. Leave it out.")
    matrix = loaded.returns
    diagonal = matrix.values.diagonal()
    kind, wrap = "covariance", ac.from_covariance
    if abs(diagonal).max() <= _ROUNDING * abs(matrix.values).max():
        kind, wrap = "distance", ac.from_distance
    elif abs(diagonal - 1).max() <= _ROUNDING:
        kind, wrap = "correlation", ac.from_correlation
    _tell(loaded, f"Read the values as a {kind} matrix.")
    if kind == "distance" and options.observations is not None:
        _tell(
            loaded, "Took the distances to be sqrt((1 - rho) / 2). For any others, give -k alone."
        )
    try:
        return ac.clusterise(estimator, wrap(matrix, n_observations=options.observations))
    except InputError as error:
        # Any step may ask for the count, a plugin's too, and names it as the library does.
        if options.observations is not None or "n_observations" not in str(error):
            raise
        raise InputError(
            "This method needs the number of rows behind the matrix. Give it with --observations."
        ) from None


def print_result(
    result: ac.Clusters,
    form: str,
    loaded: data.Loaded,
    comparison: ac.analysis.Comparison | None = None,
    risk: ac.analysis.ClusterRisk | None = None,
) -> None:
    """Print a clustering, with any comparison and any book's risk, as a table, JSON or CSV."""
    summary = result.summary()
    if form == "table":
        print(summary.to_text(shutil.get_terminal_size((100, 24)).columns))
        for extra in (comparison, risk):
            if extra is not None:
                print(f"\n{extra}")
        return
    for remark in summary.remarks():
        output.notify(remark)
    columns = result.asset_columns()
    if form == "csv":
        if comparison is not None:
            columns |= comparison.asset_columns()
            output.notify("; ".join(comparison.findings()))
        if risk is not None:
            held = risk.asset_columns()
            for name in ("weight", "risk_share"):
                by_asset = dict(zip(held["asset"], held[name], strict=True))
                columns[name] = [by_asset.get(asset, 0.0) for asset in result.assets]
        output.print_csv([*columns], zip(*columns.values(), strict=True))
        return
    record = {
        "k": result.k,
        "assets": result.assets,
        "labels": columns["cluster"],
        "silhouettes": columns["silhouette"],
        "levels": result.levels,
        "labels_by_level": {k: columns[f"level_{k}"] for k in result.levels},
        "codes": columns["code"],
        "clusters": [row._asdict() for row in summary.clusters],
        "scores": result.scores,
        "runners_up": result.runners_up,
        "n_observations": _n_rows(loaded, result),
        "filled_pairs": result.filled_pairs,
        "set_aside": loaded.set_aside,
        "notes": result.notes,
    }
    if comparison is not None:
        fields = ("agreement", "names", "misfits", "unmatched")
        record["comparison"] = {field: getattr(comparison, field) for field in fields}
    if risk is not None:
        measures = ("net_weight", "gross_weight", "risk_share", "effective_bets", "volatility")
        record["book"] = {measure: getattr(risk, measure) for measure in measures}
    output.print_json(record)


def _n_rows(loaded: data.Loaded, result: ac.Clusters) -> int | None:
    count = result.n_observations if loaded.is_matrix else loaded.returns.n_observations
    return None if count is None else round(count)


def _check_report(path: Path) -> None:
    # The suffix is required so that a slip such as `--report *.csv` cannot overwrite data.
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report writes a page, so {str(path)!r} must end in .html.")
    if not path.parent.is_dir():
        raise InputError(f"The folder for --report, {str(path.parent)!r}, does not exist.")
    # If a package that the report needs is missing, this fails before the work.
    importlib.import_module("asset_clusters.plot.page")


def _resampled(
    options: argparse.Namespace, loaded: data.Loaded, estimator: ac.AbstractClustersEstimator
) -> ac.analysis.Stability | None:
    """The same clusters with their confidence, for the report, where resampling is quick."""
    returns = loaded.returns
    may_be_slow = options.config or options.dependence or returns.n_assets > _MOST_RESAMPLED
    if loaded.is_matrix or options.factors or may_be_slow:
        return None
    weights = model.weights(options, returns)
    try:
        return ac.analysis.stability(
            returns, estimator=estimator, weights=weights, n_resamples=_RESAMPLES
        )
    except InputError:  # Half of the rows can be too few, though all of them were enough.
        _tell(loaded, "The rows are too few to resample, so the report gives no confidence.")
        return None


def _write_report(
    options: argparse.Namespace,
    loaded: data.Loaded,
    result: ac.Clusters | ac.analysis.Stability,
    n_rows: int | None,
    known: dict[Hashable, str | None] | None,
    book: dict[Hashable, float] | None,
) -> None:
    from asset_clusters.io.atomic import replacing
    from asset_clusters.plot import report

    names, dates = [Path(file).name for file in options.files], loaded.returns.dates
    settings = {"Files": ", ".join(names), "Rows": "not known" if n_rows is None else f"{n_rows:,}"}
    if dates is not None:
        settings["Rows"] += f", from {dates[0]} to {dates[-1]}"
    if options.half_life is not None:
        settings["Half-life"] = f"{options.half_life:g} rows"
    title = f"Clusters of {names[0]}" if len(names) == 1 else "Asset clusters"
    page = report(
        result,
        known=known,
        weights=book,
        returns=None if book is None else loaded.returns,
        title=title,
        notices=loaded.notices,
        settings=settings,
    )
    with replacing(options.report) as file:
        file.write(page.encode("utf-8", "backslashreplace"))
    output.notify(f"Wrote {options.report}")
