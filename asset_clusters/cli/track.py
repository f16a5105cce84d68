"""Follow clusters through time, under ids that persist.

examples:
  asset-clusters track prices.csv
  asset-clusters track prices.csv --window 504 --step 63 --format csv
  asset-clusters track prices.csv --state tracker.zip --rename FB META --delist TWTR
  asset-clusters track --state tracker.zip --format json
"""

import argparse
import datetime
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import asset_clusters as ac
from asset_clusters.cli import data, model, output
from asset_clusters.cli.fit import _check_report
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import aligned, counted, date_text, printable

_SETTINGS = ("window", "step", "inertia")
_ROWS_TO_SHOW_UNIT = 20  # With fewer, a quiet spell in percent looks like a crash in fractions.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `track`."""
    output.add_format(parser)
    add = parser.add_argument
    add("--window", type=int, help="rows in a window (default: 252)")
    add("--step", type=int, help="rows between windows (default: 21)")
    add("--inertia", type=float, help="how much evidence a change needs (default: 2.5)")
    add("--report", type=Path, metavar="PAGE.html", help="also write a page with pictures")
    add = parser.add_argument_group("as a daily job").add_argument
    add("--state", type=Path, metavar="FILE", help="resume from it, print the new events and save")
    add("--rename", nargs=2, action="append", metavar=("OLD", "NEW"), help="an asset's new name")
    add("--delist", action="append", metavar="NAME", help="an asset that is gone for good")
    add("--allow-gap", action="store_true", help="go on although days were missed")
    data.add_arguments(parser, needs_files=False)
    model.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    """Track a whole history, or carry on the one in `--state`."""
    if options.state is None and (options.rename or options.delist or options.allow_gap):
        raise InputError(
            "--rename, --delist and --allow-gap are for a saved tracker. Give its --state too."
        )
    if not options.files and not (options.state and options.state.exists()):
        raise InputError("Give a FILE of prices or returns, or the --state of a saved tracker.")
    if options.report is not None:
        _check_report(options.report)
    estimator = model.estimator(options)
    settings = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
    if options.state is None:
        loaded = data.load(options, screen=False)  # Screening it all would look ahead.
        weights, notices = model.weights(options, loaded.returns), loaded.notices
        tracking = ac.analysis.track(
            loaded.returns, estimator=estimator, weights=weights, **settings
        )
        _print_history(tracking, options.format)
    else:
        tracking, notices = _resume(options, estimator, settings)
    if options.report is not None:
        _write_report(options, notices, tracking)


def _resume(
    options: argparse.Namespace, estimator: ac.AbstractClustersEstimator, settings: dict[str, Any]
) -> tuple[ac.analysis.Tracking, list[str]]:
    import attrs

    from asset_clusters.io.locking import locked

    file = data.read(options) if options.files else None
    if file and not isinstance(file.start, datetime.date):
        raise InputError(
            "--state needs a date on each row, to tell new rows from those given before. Add a "
            "column of dates."
        )
    with locked(options.state, lambda: output.notify("Waiting for another run to finish.")):
        tracker = _open(options, estimator, settings)
        before, rows, notices = tracker.state, None, []
        if file:
            file = _in_known_unit(file, before.reads_percent, options)
            loaded = data.load(options, screen=False, growing=file)
            rows, notices = _as_file(loaded.returns, file), loaded.notices
        events = tracker.update(rows) if rows and before.n_rows == 0 else ()
        for old, new in options.rename or ():
            tracker.rename({old: new})
        if options.delist:
            tracker.delist(options.delist)
        if rows and before.n_rows:
            events = tracker.update(rows, allow_gap=options.allow_gap)
        # The events go out first: if saving then fails, a retry repeats them, and none is lost.
        _print_events(tracker, events, tracker.n_rows - before.n_rows, options.format)
        sys.stdout.flush()
        if (state := tracker.state) is not before:
            if file and file.kind == "returns":
                state = attrs.evolve(state, reads_percent=file.was_percent)
            ac.io.save(tracker.from_state(state), options.state)
    return tracker.result, notices


def _in_known_unit(
    file: ac.io.ReturnsFile, percent: bool | None, options: argparse.Namespace
) -> ac.io.ReturnsFile:
    """The file, read as the last one was if its rows are too few to show whether it is percent."""
    is_guess = file.kind == "returns" and file.n_observations < _ROWS_TO_SHOW_UNIT
    if is_guess and percent not in (None, file.was_percent):
        return data.read(options, percent)
    return file


def _as_file(rows: ac.Panel, file: ac.io.ReturnsFile) -> ac.Panel:
    """The rows, as a `ReturnsFile` if they start with the file, so that its start is checked."""
    import attrs

    if rows.dates and file.dates and rows.dates[0] == file.dates[0]:
        return attrs.evolve(file, values=rows.values, dates=rows.dates)
    return rows


def _open(
    options: argparse.Namespace, estimator: ac.AbstractClustersEstimator, settings: dict[str, Any]
) -> ac.analysis.Tracker:
    """The saved tracker, whose settings the options may repeat but not change; or a new one."""
    import numpy as np

    saved = ac.io.load(options.state, ac.analysis.Tracker) if options.state.exists() else None
    known = (saved or ac.analysis.Tracker(**settings)).result
    weights = None
    if options.half_life is not None:
        weights = ac.ObsWeights.exponential(known.window, options.half_life)
    if saved is None:
        output.notify(f"Starting a new tracker in {options.state}")
        return ac.analysis.Tracker(estimator=estimator, weights=weights, **settings)
    changed = [
        f"--{name} {getattr(known, name):g}"
        for name, value in settings.items()
        if value != getattr(known, name)
    ]
    # The options for the method are compared with the weights left out, and then the weights.
    held = saved.state.window_weights
    is_chosen = estimator != ac.recommended() or options.config is not None
    if is_chosen and known.estimator != (ac.factory(estimator, held) if held else estimator):
        changed.append("other clustering options")
    if weights is not None and not (held and np.allclose(held.shares, weights.shares)):
        changed.append("another --half-life, or none")
    if changed:
        raise InputError(
            f"{str(options.state)!r} was started with {' and '.join(changed)}. Leave such options "
            "out, since the file keeps them, or start a new one."
        )
    return saved


def _print_events(
    tracker: ac.analysis.Tracker, events: Sequence[ac.analysis.Event], n_new: int, form: str
) -> None:
    dates = tracker.result.dates or ()
    if form == "json":
        output.print_json(
            {
                "new_rows": n_new,
                "events": [{"date": dates[event.window], **event._asdict()} for event in events],
                "groups": tracker.groups,
            }
        )
    elif form == "csv":
        output.print_csv(
            ("date", "kind", "source", "target", "asset"),
            (
                (dates[window], kind, source, target, asset)
                for window, kind, source, target, assets in events
                for asset in assets
            ),
        )
    else:
        result = tracker.result
        due = result.window + result.step * len(dates) - tracker.n_rows
        print(
            f"{counted(n_new, 'new row')}, {counted(len(events), 'event')}. The next window is "
            f"due in {counted(due, 'row')}."
        )
        cells = [["from", "to", "date", "event", "assets"]]
        for window, kind, source, target, assets in events:
            ends = [str(label) if label >= 0 else "-" for label in (source, target)]
            cells.append([*ends, date_text(dates[window]), kind, ", ".join(map(printable, assets))])
        if events:
            print(aligned(cells, n_numeric=2))


def _print_history(tracking: ac.analysis.Tracking, form: str) -> None:
    ends, labels = tracking.ends.tolist(), tracking.labels.tolist()
    if form == "table":
        print(tracking)
    elif form == "csv":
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


def _write_report(
    options: argparse.Namespace, notices: list[str], tracking: ac.analysis.Tracking
) -> None:
    from asset_clusters.io.atomic import replacing
    from asset_clusters.plot import report

    if len(tracking.labels) == 0:
        output.notify(f"There is no window yet, so {options.report} was not written.")
        return
    settings = {"Files": ", ".join(Path(file).name for file in options.files or [options.state])}
    settings |= {name.title(): f"{getattr(tracking, name):g}" for name in _SETTINGS}
    page = report(tracking, title="Clusters through time", notices=notices, settings=settings)
    with replacing(options.report) as file:
        file.write(page.encode("utf-8", "backslashreplace"))
    output.notify(f"Wrote {options.report}")
