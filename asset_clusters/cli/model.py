"""The options that say how to cluster, and the estimator that they describe."""

import argparse

import asset_clusters as ac
from asset_clusters.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that amend the recommended estimator, or a config file's."""
    group = parser.add_argument_group("clustering ('asset-clusters plugins' lists the names)")
    count = group.add_mutually_exclusive_group()
    count.add_argument("-k", "--k", type=int, help="exactly this many clusters")
    count.add_argument("--rule", metavar="NAME", help="the rule that chooses k, such as silhouette")
    add = group.add_argument
    add("--max-k", type=int, metavar="K", help="at most this many clusters")
    add("--linkage", metavar="NAME", help="such as average (default: ward)")
    add(
        "--reassign",
        action=argparse.BooleanOptionalAction,
        help="whether assets then move to the cluster where they fit (default: yes, unless "
        "--linkage asks for another tree)",
    )
    add("--dependence", metavar="NAME", help="such as pearson or kendall (default: robust)")
    add("--distance", metavar="NAME", help="such as simple or absolute (default: loading)")
    add("--half-life", type=float, metavar="ROWS", help="halve a row's weight every so many rows")
    add("--config", metavar="FILE", help="settings in TOML or JSON; the options above amend them")


def estimator(options: argparse.Namespace) -> ac.AbstractClustersEstimator:
    """The estimator, without weights, since they depend on the rows."""
    from asset_clusters.dependence.estimate import as_covariance_estimator

    chosen: ac.AbstractClustersEstimator = ac.recommended()
    if options.config is not None:
        chosen = ac.io.read_config(options.config, default=chosen)
    steps = chosen.standard_steps()
    changes: dict[str, tuple[str, object]] = {}
    if options.linkage is not None or options.reassign is not None:
        option = "--reassign" if options.linkage is None else "--linkage"
        if not isinstance(alg := steps.alg or chosen, ac.HClustAlgorithm):
            raise InputError(f"{option} does not apply to the config's {type(alg).__name__}.")
        changes["alg"] = option, _relinked(alg, options.linkage, options.reassign)
    if options.dependence is not None:
        ce = as_covariance_estimator(_name(options.dependence))
        changes["ce"] = "--dependence", ce
        if ce.canonical_distance() is not None and steps.de == ac.recommended().de:
            changes["de"] = "--dependence", "canonical"
    if options.distance is not None:
        changes["de"] = "--distance", _name(options.distance)
    if options.rule is not None:
        cap = None if steps.onc is None else steps.onc.max_k
        changes["onc"] = "--rule", ac.OptimalNumberClusters(max_k=cap, alg=_name(options.rule))
    for field, (option, _) in changes.items():
        if steps._asdict()[field] is None:
            raise InputError(
                f"{option} does not apply to the config's {type(chosen).__name__}. Set what you "
                "need in the config file."
            )
    amended = chosen.with_steps(**{field: value for field, (_, value) in changes.items()})
    return amended.with_count(options.k, options.max_k)


def weights(options: argparse.Namespace, returns: ac.Panel) -> ac.ObsWeights | None:
    """The weights that `--half-life` asks for."""
    if options.half_life is None:
        return None
    return ac.ObsWeights.exponential(returns.n_observations, options.half_life)


def _relinked(
    alg: ac.HClustAlgorithm, name: str | None, reassign: bool | None
) -> ac.HClustAlgorithm:
    linkage = alg.linkage if name is None else _name(name)
    if reassign is None:
        # Moves would undo most of what sets another linkage apart, so its tree is left as it is.
        reassign = alg.reassign and linkage == alg.linkage
    return ac.HClustAlgorithm(linkage=linkage, reassign=reassign)


def _name(typed: str) -> str:
    """The registered name that differs from `typed` in letter case or hyphens alone, if any."""
    plain = typed.lower().replace("-", "_")
    if plain == typed:
        return typed
    names = {entry.name for entry in ac.registered()}
    return plain if plain in names and typed not in names else typed
