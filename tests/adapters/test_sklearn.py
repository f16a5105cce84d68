import contextlib
import pickle

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.cluster import FeatureAgglomeration
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, estimator_html_repr

import asset_clusters as ac
from asset_clusters.adapters.sklearn import AssetClusterer, Covariance
from tests.support import blocks

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Bare weights give importance: repeated rows would also add to the evidence for k."
    )
}


@estimator_checks.parametrize_with_checks(
    [AssetClusterer(), AssetClusterer(as_features=True)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_checks_of_names_and_output(check):
    check("AssetClusterer", AssetClusterer())


def test_the_default_is_find_clusters(returns, shuffled, groups):
    model = AssetClusterer().fit(shuffled)
    assert model.result_ == ac.find_clusters(shuffled)
    assert model.n_clusters_ == 4
    assert blocks(model.labels_, model.feature_names_in_) == groups
    assert not hasattr(model.fit(returns.to_numpy()), "feature_names_in_")


def test_transform_agrees_with_feature_agglomeration(returns):
    scaled = (returns - returns.mean()) / returns.std()
    ours = AssetClusterer(ac.ClustersEstimator(), k=6).fit(scaled)
    theirs = FeatureAgglomeration(6).fit(scaled)
    first_members = np.unique(ours.labels_, return_index=True)[1]
    expected = theirs.transform(scaled)[:, theirs.labels_[first_members]]
    np.testing.assert_allclose(ours.transform(scaled), expected, atol=1e-12)


def test_transform_averages_the_members_present(returns):
    model = AssetClusterer().set_output(transform="pandas").fit(returns)
    gappy = returns.mask(np.random.default_rng(0).random(returns.shape) < 0.5)
    expected = gappy.T.groupby(model.labels_).mean().T.add_prefix("cluster_")
    assert expected.isna().any(axis=None)
    pd.testing.assert_frame_equal(model.transform(gappy), expected, check_column_type=False)
    masked = np.ma.masked_array(returns.to_numpy(), gappy.isna().to_numpy())
    np.testing.assert_allclose(model.transform(masked), expected)


@pytest.mark.parametrize("rename", [str, lambda name: ord(name[0]), tuple])
def test_transform_matches_columns_by_name(returns, shuffled, rename):
    model = AssetClusterer().fit(shuffled.rename(columns=rename))
    by_position = model.transform(shuffled.to_numpy())
    np.testing.assert_allclose(model.transform(returns.rename(columns=rename)), by_position)


def test_a_polars_date_column_is_not_an_asset(returns):
    frame = pl.DataFrame({"date": returns.index.date.tolist(), **returns.to_dict("list")})
    model = AssetClusterer().set_output(transform="polars")
    assert model.fit_transform(frame).columns == [f"cluster_{label}" for label in range(4)]
    assert model.feature_names_in_.tolist() == returns.columns.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="Ww"), "'Ww' were seen in fit and are now missing"),
        (lambda X: X.assign(new=0.0), "'new' were not seen"),
        (lambda X: X.assign(Ee=np.inf), "'Ee' has an infinite value in row 0"),
    ],
)
def test_transform_names_what_is_wrong(returns, change, message):
    with pytest.raises(ac.InputError, match=message):
        AssetClusterer().fit(returns).transform(change(returns))


@pytest.mark.parametrize("step", [AssetClusterer, Covariance])
@pytest.mark.parametrize("before", ["passthrough", StandardScaler()])
def test_prices_are_refused_unless_they_are_called_features(step, before, returns):
    prices = 100 * np.exp(returns.cumsum())
    with pytest.raises(ac.InputError, match="to_returns.*as_features=True"):
        make_pipeline(before, step()).fit(prices)
    assert make_pipeline(before, step(as_features=True)).fit(prices)[-1].n_features_in_ == 18


def test_features_are_clustered_as_they_stand(returns):
    prices = 100 * np.exp(returns.cumsum())
    expected = ac.find_clusters(ac.as_features(prices))
    assert AssetClusterer(as_features=True).fit(prices).result_ == expected


def test_features_sorted_by_class_are_not_taken_for_prices():
    flowers = load_iris().data
    assert AssetClusterer().fit(flowers).result_ == ac.find_clusters(ac.as_features(flowers))


def test_sample_weight_reaches_the_estimate(returns):
    weights = ac.ObsWeights.exponential(len(returns), 60).values
    expected = ac.find_clusters(returns, weights=weights)
    assert expected != ac.find_clusters(returns)
    assert AssetClusterer().fit(returns, sample_weight=weights).result_ == expected
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(AssetClusterer().set_fit_request(sample_weight=True))
        assert clone(pipeline).fit(returns, sample_weight=weights)[0].result_ == expected


def test_frequency_weights_are_repeated_rows(market):
    counts = np.random.default_rng(0).integers(0, 4, len(market.returns))
    weights = ac.ObsWeights(counts, "frequency")
    weighted = AssetClusterer().fit(market.returns, sample_weight=weights).result_
    # Side by side, the repeats would rightly be taken for autocorrelation.
    rows = np.random.default_rng(1).permutation(market.returns.repeat(counts, axis=0))
    repeated = AssetClusterer().fit(rows).result_
    assert weighted.scores == pytest.approx(repeated.scores)


@pytest.mark.parametrize(
    ("model", "k"),
    [
        (AssetClusterer(k=11), 11),
        (AssetClusterer(max_k=1), 1),
        (AssetClusterer(max_k=9).set_params(estimator__onc__max_k=1), 1),
        (AssetClusterer(ac.ClustersEstimator(alg="kmeans"), k=5), 5),
        (AssetClusterer(ac.NetworkClustersEstimator(), k=5), 5),
        (AssetClusterer(ac.OncEstimator(repeat=1), max_k=2), 2),
    ],
)
def test_counts(returns, model, k):
    assert model.fit_transform(returns).shape == (len(returns), k)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AssetClusterer(k=0), "k must be a whole number"),
        (AssetClusterer(max_k=2.5), "max_k must be a whole number"),
        (AssetClusterer(k=5, max_k=3), "more than max_k"),
        (AssetClusterer(ac.OncEstimator(), k=3), "finds its own k"),
        (AssetClusterer(LinearRegression()), "clusters estimator"),
    ],
)
def test_bad_options_fail_in_fit(returns, model, message):
    with pytest.raises(ac.InputError, match=message):
        model.fit(returns)


def test_nested_parameters_start_from_the_default():
    model = AssetClusterer()
    assert model.get_params()["estimator__alg__linkage"] == "ward"
    model.set_params(estimator__alg__linkage="average", estimator__onc__max_k=3)
    assert clone(model).estimator == attrs.evolve(
        ac.recommended(),
        alg=ac.HClustAlgorithm(linkage="average", reassign=True),
        onc=ac.OptimalNumberClusters(max_k=3, alg=ac.FactorEvidence()),
    )
    assert "average" in repr(model)
    assert "average" in estimator_html_repr(model)


def test_nested_parameters_apply_to_a_part_set_in_the_same_call():
    model = AssetClusterer().set_params(
        estimator__alg__seed=7, estimator__alg="kmeans", estimator=ac.ClustersEstimator()
    )
    assert model.estimator == ac.ClustersEstimator(alg=ac.KMeansAlgorithm(seed=7))


@pytest.mark.parametrize("estimator", [ac.ClustersEstimator(), ac.NetworkClustersEstimator()])
def test_every_listed_parameter_can_be_set(estimator):
    assert AssetClusterer().set_params(**AssetClusterer(estimator).get_params()).estimator == (
        estimator
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("n_clusters", "'n_clusters' for AssetClusterer, which has .*'estimator'"),
        ("estimator__alg__method", "'method' for HClustAlgorithm, which has 'linkage'"),
        ("estimator__alg__linkage__p", "which has none"),
        ("k__value", "which has none"),
        ("estimator__onc__max_k", "max_k must be a whole number"),
    ],
)
def test_a_refused_parameter_changes_nothing(name, message):
    model = AssetClusterer()
    with pytest.raises(ac.InputError, match=message):
        model.set_params(max_k=3, **{name: 0})
    assert model.get_params() == AssetClusterer().get_params()


def test_grid_search_finds_the_count_that_explains_a_target(returns, market):
    target = returns.loc[:, market.labels == 2].mean(axis=1)
    grid = {
        "assetclusterer__estimator__onc__max_k": [1, 2, 4],
        "assetclusterer__estimator__alg__linkage": ["ward", "average"],
    }
    search = GridSearchCV(make_pipeline(AssetClusterer(), LinearRegression()), grid, cv=2)
    search.fit(returns, target)
    assert search.best_score_ == pytest.approx(1)
    assert search.cv_results_["mean_test_score"].min() < 0.9


@attrs.frozen(kw_only=True)
class TwoClusters(ac.AbstractClustersEstimator):
    def cluster(self, data, axis):
        return ac.find_clusters(data, k=2)


def test_a_registered_name_reaches_a_process_that_lacks_it(returns):
    ac.register("two_clusters", TwoClusters)
    try:
        sent = pickle.dumps(AssetClusterer("two_clusters"))
    finally:
        ac.unregister("two_clusters")
    try:
        assert pickle.loads(sent).fit(returns).n_clusters_ == 2
    finally:
        with contextlib.suppress(ac.InputError):
            ac.unregister("two_clusters")
