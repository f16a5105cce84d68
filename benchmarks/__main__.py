"""Run the speed suites and print their table; `--write` puts it into docs/benchmarks.md."""

import argparse
import importlib
import pkgutil
import re
import sys
import time
import warnings

from benchmarks import speed
from benchmarks.harness import Job, Timing, measure
from benchmarks.pages import markdown_row, replace_section

_HEADER = ("Job", "Size", "Ours", "Peer", "Its time", "Ratio", "Target", "Peak MB, ours / peer")


def main() -> None:
    suites = [module.name for module in pkgutil.iter_modules(speed.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; all by default")
    parser.add_argument("--only", default="", help="a regular expression on 'job, size'")
    parser.add_argument("--write", action="store_true", help="update the rows of these suites")
    options = parser.parse_args()
    if options.write and options.only:
        parser.error("--write replaces whole suites, so it cannot go with --only")
    warnings.simplefilter("ignore")
    print(*_table_head(), sep="\n")
    for suite in options.suites or suites:
        rows, start = [], time.perf_counter()
        for job in importlib.import_module(f"{speed.__name__}.{suite}").jobs():
            if re.search(options.only, f"{job.name}, {job.size}"):
                rows.append(markdown_row(_cells(job, measure(job))))
                print(rows[-1], flush=True)
        print(f"{suite}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
        if options.write:
            replace_section("benchmarks.md", suite, [*_table_head(), *rows])


def _table_head() -> list[str]:
    return [markdown_row(_HEADER), markdown_row(["---"] * len(_HEADER))]


def _cells(job: Job, timing: Timing) -> list[str]:
    peaks = (timing.our_peak, timing.peer_peak)
    memory = " / ".join("-" if peak is None else f"{peak / 1e6:,.1f}" for peak in peaks)
    if timing.peer is None:
        return [job.name, job.size, _duration(timing.ours), "", "", "", "", memory]
    ratio = timing.peer / timing.ours
    target = "" if job.target is None else _ratio(job.target)
    if job.target is not None and ratio < job.target:
        target += ", **missed**"
    peer = _duration(timing.peer) + (" (sampled)" if job.peer_scale != 1 else "")
    ours = _duration(timing.ours)
    return [job.name, job.size, ours, job.peer_name, peer, _ratio(ratio), target, memory]


def _ratio(ratio: float) -> str:
    if ratio < 1:
        return f"{1 / ratio:.1f}x its time"
    return f"{ratio:.1f}x" if ratio < 10 else f"{ratio:,.0f}x"


def _duration(seconds: float) -> str:
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


if __name__ == "__main__":
    main()
