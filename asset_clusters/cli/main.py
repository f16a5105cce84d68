"""Parse the command line, run a subcommand, and turn any mistake into one line."""

import argparse
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from asset_clusters.cli import demo, fit, plugins, track, trials
from asset_clusters.cli.output import notify
from asset_clusters.core.errors import AssetClustersError, AssetClustersWarning, InputError
from asset_clusters.runtime.jit import COMPILE_LOG

_EXAMPLES = """examples:
  asset-clusters demo
  asset-clusters fit prices.csv
  asset-clusters fit --help"""

_USER_ERROR, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def build_parser() -> argparse.ArgumentParser:
    """The parser of the whole command."""
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="asset-clusters",
        description="Find which assets belong together, and how many groups there are.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, fit, track, trials, plugins):
        purpose, _, examples = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=purpose,
            description=purpose,
            epilog=examples,
            formatter_class=layout,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        options = build_parser().parse_args(arguments or ["--help"])
        with _notices():
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        notify("interrupted")
        return _INTERRUPTED
    except MemoryError:
        notify("error: Ran out of memory. Use fewer assets or rows, or a larger machine.")
        return _USER_ERROR
    except (AssetClustersError, OSError) as error:
        notify(f"error: {error}")
        return _USER_ERROR
    return 0


def run() -> NoReturn:
    """The process's entry point."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(200_000)  # Imports make many objects and almost no garbage.
    status = main(sys.argv[1:])
    if status in (_INTERRUPTED, _PIPE_CLOSED):
        # A normal exit would wait for kernels in the background, or flush to a closed pipe.
        os._exit(status)
    gc.freeze()  # This saves the collector from scanning every object once more at exit.
    sys.exit(status)


class _FirstRunNotice(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        COMPILE_LOG.removeHandler(self)
        notify("Compiling numerical kernels for this machine. It takes a few seconds, once.")


@contextmanager
def _notices() -> Iterator[None]:
    handler, level = _FirstRunNotice(), COMPILE_LOG.level
    COMPILE_LOG.addHandler(handler)
    COMPILE_LOG.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="default", category=AssetClustersWarning):
            warnings.showwarning = lambda message, *_, **__: notify(f"warning: {message}")
            yield
    finally:
        COMPILE_LOG.removeHandler(handler)
        COMPILE_LOG.setLevel(level)
