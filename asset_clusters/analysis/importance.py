"""`clustered_importance`: what a model loses when a whole group of features is shuffled."""

import inspect
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, NamedTuple, Protocol, final

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from asset_clusters.analysis.features import Features, group_features
from asset_clusters.analysis.inputs import estimator_and_weights
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_whole
from asset_clusters.core.text import counted
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.labelled import Columns, Labelled, Tables
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.runtime.parallel import check_n_jobs, parallel_map
from asset_clusters.runtime.progress import check_progress
from asset_clusters.tree.partitions import groups_of


class Splitter(Protocol):
    """A scikit-learn cross-validator."""

    @property
    def split(self) -> Callable[..., Iterable[tuple[ArrayLike, ArrayLike]]]: ...


@final
@attrs.frozen(kw_only=True, eq=False, repr=False)
class Importance(Labelled):
    """How much a model's held-out score falls when each of k groups of features is shuffled.

    `to_frame` gives "groups", the most important first, or "features".

    Attributes:
        features: The N column names as they came in, or 0 to N - 1.
        labels: (N,) each feature's group, numbered by each group's first member.
        baseline: (n_folds,) the score with nothing shuffled.
        drops: (k, n_folds, n_repeats) the baseline less the score with the group shuffled.
    """

    features: tuple[Hashable, ...]
    labels: Ints
    baseline: Floats
    drops: Floats

    @property
    def groups(self) -> dict[int, list[Hashable]]:
        """The feature names in each group, by label."""
        return groups_of(self.labels, self.features)

    @property
    def importances(self) -> Floats:
        """(k,) each group's mean drop."""
        means: Floats = self.drops.mean(axis=(1, 2))
        return means

    @property
    def standard_errors(self) -> Floats:
        """(k,) the standard error of that mean across folds; NaN for a single fold."""
        if self.baseline.size == 1:
            return np.full(len(self.drops), np.nan)
        errors: Floats = np.sqrt(self.drops.mean(axis=2).var(axis=1, ddof=1) / self.baseline.size)
        return errors

    def __repr__(self) -> str:
        return f"Importance(<{len(self.drops)} groups of {len(self.features)} features>)"

    def _tables(self) -> Tables:
        return {"groups": self._group_rows, "features": self._feature_rows}

    def _group_rows(self) -> Columns:
        ranked, groups = np.argsort(-self.importances, kind="stable"), self.groups
        columns: dict[str, Collection[object]] = {
            "group": ranked,
            "importance": self.importances[ranked],
            "error": self.standard_errors[ranked],
            "features": [groups[label] for label in ranked.tolist()],
        }
        return Columns(columns, n_numeric=3)

    def _feature_rows(self) -> Columns:
        means = self.importances[self.labels]
        return Columns({"feature": [*self.features], "group": self.labels, "importance": means})

    def _headlines(self) -> list[str]:
        return [
            f"{counted(len(self.drops), 'group')} of {counted(len(self.features), 'feature')}; "
            f"held-out score {self.baseline.mean():.4g} in {counted(self.baseline.size, 'fold')}"
        ]


def clustered_importance(
    model: object,
    X: ArrayLike,
    y: ArrayLike | None,
    *,
    scoring: str | Callable[..., float] | None = None,
    cv: int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] = 5,
    groups: ArrayLike | None = None,
    estimator: AbstractClustersEstimator | str | None = None,
    weights: ObsWeights | ArrayLike | None = None,
    n_repeats: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Importance:
    """Cluster the features, then shuffle each cluster's rows together on held-out data.

    Shuffled one at a time, features that can stand in for each other all look unimportant.

    Args:
        model: Any scikit-learn model or pipeline. Clones are fitted, never the model itself.
        X: (n_observations, n_features). A dataframe reaches the model as a dataframe. A column
            that is constant or does not hold numbers is a group of its own.
        y: The target, or None for a model that needs none.
        scoring: One scikit-learn scorer or its name; by default the model's `score`.
        cv: A number of unshuffled folds, a splitter, or pairs of training and test rows.
        groups: Each row's group, for a splitter such as `GroupKFold`.
        estimator: What clusters the features. By default `recommended()` runs on their ranks,
            with mirror images aligned, and unrelated features are then parted from each cluster.
            The clusters of an estimator that is given are used as they are.
        weights: One weight per row, for the clustering, the fits and the scores.
        n_repeats: The shuffles of each group in each fold.
        seed: Seeds the shuffles, and each `random_state` that the model leaves unset.
        n_jobs: The number of joblib workers; None follows `joblib.parallel_config`, or else uses
            every core.
        progress: Whether to show a bar; None shows it for a long run in a terminal or notebook.

    Returns:
        The groups, and the fall in score for each group, fold and shuffle.

    Raises:
        InputError: If the inputs differ in length, `cv` cannot split them, or the model cannot
            be scored or cannot take the weights.

    Example:
        >>> from sklearn.linear_model import Ridge
        >>> signal, error, noise = np.random.default_rng(0).standard_normal((3, 200))
        >>> X = np.column_stack([signal, signal + 0.1 * error, noise])
        >>> clustered_importance(Ridge(), X, signal).groups
        {0: [0, 1], 1: [2]}
    """
    import sklearn

    check_whole("n_repeats", n_repeats, 1)
    check_whole("seed", seed, 0, 2**32 - 1)
    check_n_jobs(n_jobs)
    check_progress(progress)
    features = Features.of(X)
    n_rows = features.native.shape[0]
    if not features.names:
        raise InputError("X has no features. Give one column per feature.")
    for name, values in (("y", y), ("groups", groups)):
        if values is not None and np.shape(values)[:1] != (n_rows,):
            raise InputError(
                f"{name} has shape {np.shape(values)}, but X has {n_rows} rows. Give one entry "
                "for each row."
            )
    chosen, weights = estimator_and_weights(estimator, weights)
    data = features.observations(weights)
    template = _seeded_clone(model, seed)
    scorer = _scorer(template, scoring)
    weighting = (
        None
        if data.weights is None
        else _Weighting(data.weights.values, _weight_parameter(template))
    )
    folds = _folds(cv, template, features.native, y, groups)
    labels = group_features(data, chosen, adapt=estimator is None)
    experiment = _Experiment(
        model=template,
        scorer=scorer,
        features=features,
        target=None if y is None else np.asarray(y),
        weighting=weighting,
        labels=labels,
        n_repeats=n_repeats,
        seed=seed,
        config=sklearn.get_config(),
    )
    # scikit-learn swaps the warning filters as it goes; on threads it can leave the wrong ones.
    with warnings.catch_warnings():
        scores = parallel_map(
            _score_fold, experiment, folds, label="Folds", n_jobs=n_jobs, progress=progress
        )
    return Importance(
        features=features.names,
        labels=labels,
        baseline=np.array([baseline for baseline, _ in scores]),
        drops=np.stack([baseline - shuffled for baseline, shuffled in scores], axis=1),
    )


class _Fold(NamedTuple):
    number: int
    train: Ints
    test: Ints


class _Weighting(NamedTuple):
    weights: Floats
    fit_parameter: str


class _Experiment(NamedTuple):
    model: Any
    scorer: Callable[..., float]
    features: Features
    target: NDArray[np.generic] | None
    weighting: _Weighting | None
    labels: Ints
    n_repeats: int
    seed: int
    config: dict[str, object]  # scikit-learn's settings, which a new thread would not inherit.


def _score_fold(experiment: _Experiment, fold: _Fold) -> tuple[float, Floats]:
    """The held-out score, and the (k, n_repeats) scores with each group shuffled."""
    import sklearn
    from sklearn.base import clone

    features, target, labels = experiment.features, experiment.target, experiment.labels
    held_out = features.take(fold.test)
    truth = None if target is None else target[fold.test]
    fit_weights, score_weights = {}, {}
    if experiment.weighting is not None:
        weights, fit_parameter = experiment.weighting
        fit_weights[fit_parameter] = weights[fold.train]
        score_weights["sample_weight"] = weights[fold.test]
    model = clone(experiment.model)

    def score(table: object) -> float:
        return float(experiment.scorer(model, table, truth, **score_weights))

    rng = np.random.default_rng([experiment.seed, fold.number])
    scores = np.empty((labels.max() + 1, experiment.n_repeats))
    with sklearn.config_context(**experiment.config):
        model.fit(
            features.take(fold.train).native,
            None if target is None else target[fold.train],
            **fit_weights,
        )
        baseline = score(features.take(fold.test).native)
        # The first score has checked the arguments that the others repeat.
        with sklearn.config_context(skip_parameter_validation=True):
            for repeat in range(experiment.n_repeats):
                shuffled = held_out.take(rng.permutation(fold.test.size))
                for label in range(len(scores)):
                    columns = np.flatnonzero(labels == label)
                    scores[label, repeat] = score(held_out.mixed(shuffled, columns))
    return baseline, scores


def _seeded_clone(model: Any, seed: int) -> Any:
    """Left unset, a `random_state` would draw on NumPy's global one, in the threads' order."""
    from sklearn.base import clone

    if inspect.isclass(model) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise InputError(
            f"model must be a scikit-learn estimator, such as Ridge(); got {model!r:.60}."
        )
    unset = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    copy = clone(model)
    return copy.set_params(**dict.fromkeys(unset, seed)) if unset else copy


def _scorer(model: object, scoring: str | Callable[..., float] | None) -> Callable[..., float]:
    from sklearn.metrics import check_scoring

    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise InputError(f"scoring must be one scorer or its name; got {scoring!r}.")
    try:
        return check_scoring(model, scoring)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot score with scoring={scoring!r}: {error}") from None


def _weight_parameter(model: Any) -> str:
    """The name under which `model.fit` takes weights; a pipeline hands them to its last step."""
    prefix = ""
    while hasattr(model, "steps"):
        step, model = model.steps[-1]
        prefix += f"{step}__"
    parameters = inspect.signature(model.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise InputError(
            f"{type(model).__name__} cannot be fitted with weights. Drop the weights, or choose a "
            "model whose fit takes sample_weight."
        )
    return f"{prefix}sample_weight"


def _folds(
    cv: object, model: object, table: Any, y: ArrayLike | None, groups: ArrayLike | None
) -> list[_Fold]:
    from sklearn.base import is_classifier
    from sklearn.model_selection import check_cv

    if groups is not None and not hasattr(cv, "split"):
        raise InputError("groups needs a splitter that reads them, such as cv=GroupKFold(5).")
    rows = np.arange(table.shape[0])
    try:
        splits = check_cv(cv, y, classifier=is_classifier(model)).split(table, y, groups)
        folds = [_Fold(i, rows[train], rows[test]) for i, (train, test) in enumerate(splits)]
    except (IndexError, ValueError) as error:
        raise InputError(f"cv cannot split these {rows.size} rows: {error}") from None
    if min((fold.test.size for fold in folds), default=0) < 2:
        raise InputError(
            "cv must give test sets of at least 2 rows, or there is nothing to shuffle. Use fewer "
            "folds; a generator of splits can be used only once."
        )
    return folds
