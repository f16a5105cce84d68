"""List every registered name, and any plugin that is broken.

examples:
  asset-clusters plugins
  asset-clusters plugins --format json
"""

import argparse
import warnings

import asset_clusters as ac
from asset_clusters.cli import output
from asset_clusters.core.text import aligned, printable

_HEADER = ("kind", "name", "class", "plugin")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output.add_format(parser)


def run(options: argparse.Namespace) -> None:
    with warnings.catch_warnings(action="ignore", category=ac.AssetClustersWarning):
        problems = ac.plugin_problems()  # Listed below, so a warning would say it twice.
    rows = sorted(
        (_kind(entry), entry.name, entry.cls.__name__, entry.plugin) for entry in ac.registered()
    )
    broken = [f"Broken plugin {problem.plugin!r}: {problem.cause}" for problem in problems]
    if options.format == "json":
        names = [dict(zip(_HEADER, row, strict=True)) for row in rows]
        faults = [{"plugin": problem.plugin, "cause": problem.cause} for problem in problems]
        output.print_json({"names": names, "problems": faults})
    elif options.format == "csv":
        output.print_csv(_HEADER, rows)
        for line in broken:
            output.notify(line)
    else:
        print(aligned([[*map(printable, row)] for row in (_HEADER, *rows)]), *broken, sep="\n")


def _kind(entry: ac.Registration) -> str:
    """The option that takes a name, where there is one."""
    kinds: dict[type, str] = {
        ac.AbstractLinkage: "linkage",
        ac.AbstractOptimalNumberClustersAlgorithm: "rule",
        ac.AbstractCovarianceEstimator: "dependence",
        ac.AbstractDistanceAlgorithm: "distance",
        ac.AbstractDistanceEstimator: "distance",
        ac.AbstractClustersAlgorithm: "algorithm",
        ac.AbstractClustersEstimator: "estimator",
        ac.AbstractPreorderBy: "preorder",
        ac.VectorToScalarMeasure: "measure",
    }
    return next((kind for base, kind in kinds.items() if issubclass(entry.cls, base)), "part")
