import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose

import asset_clusters as ac
from asset_clusters.dependence.cleaning import posdef
from tests.dependence import oracles
from tests.dependence.markets import assert_correlation, tied_returns, with_gaps
from tests.support import block_correlation, blocks

# The covariances and results that PortfolioOptimisers.jl asserts.
TONED = [
    [3.29494, 2.0765, 1.73334, 2.01524, 1.77493],
    [2.0765, 2.46967, 1.39953, 1.97242, 2.07886],
    [1.73334, 1.39953, 1.90712, 1.17071, 1.30459],
    [2.01524, 1.97242, 1.17071, 2.24818, 1.87091],
    [1.77493, 2.07886, 1.30459, 1.87091, 2.44414],
]
DENOISED = [
    [3.29494, 2.28883, 1.70633, 2.12343, 2.17377],
    [2.28883, 2.46967, 1.59575, 1.98583, 2.0329],
    [1.70633, 1.59575, 1.90712, 1.48044, 1.51553],
    [2.12343, 1.98583, 1.48044, 2.24818, 1.886],
    [2.17377, 2.0329, 1.51553, 1.886, 2.44414],
]
DETONED = [
    [3.29494, -1.14673, 0.0868439, -0.502106, -1.71581],
    [-1.14673, 2.46967, -0.876289, -0.0864304, 0.274663],
    [0.0868439, -0.876289, 1.90712, -1.18851, -0.750345],
    [-0.502106, -0.0864304, -1.18851, 2.24818, -0.0774753],
    [-1.71581, 0.274663, -0.750345, -0.0774753, 2.44414],
]
NOISE = [
    [0.132026, 0.0022567, 0.0198243, 0.00359832, -0.00743829],
    [0.0022567, 0.0514194, -0.0131242, 0.004123, 0.0312379],
    [0.0198243, -0.0131242, 0.0843837, -0.0325342, -0.00609624],
    [0.00359832, 0.004123, -0.0325342, 0.0424332, 0.0152574],
    [-0.00743829, 0.0312379, -0.00609624, 0.0152574, 0.0926441],
]


def processed(matrix, n_observations=None, **steps):
    return ac.MatrixProcessing(**steps).apply(
        ac.from_covariance(matrix, n_observations=n_observations)
    )


def indefinite(size, seed=0):
    cells = np.triu(np.random.default_rng(seed).uniform(-1, 1, (size, size)), 1)
    return cells + cells.T + np.eye(size)


def rescaled(matrix):
    return matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))


@pytest.mark.parametrize(
    ("matrix", "steps", "expected"),
    [
        (TONED, {"dn": ac.Denoise()}, DENOISED),
        (NOISE, {"dn": ac.Denoise()}, np.diag(np.diag(NOISE))),
        (TONED, {"dt": ac.Detone()}, DETONED),
    ],
)
def test_reference_cases(matrix, steps, expected):
    assert_allclose(processed(matrix, 10, **steps).covariance, expected, atol=1e-4)


@pytest.mark.parametrize("sizes", [(10, 10, 10), (110, 110, 110)], ids=["dense", "Lanczos"])
def test_the_steps_follow_their_formulas(sizes):
    rho = np.corrcoef(ac.simulate_market(sizes, 600, group=1.0, dispersion=0).returns.T)
    values, vectors = np.linalg.eigh(rho)
    signal = vectors[:, -3:] * values[-3:] @ vectors[:, -3:].T
    flat = values[:-3].mean() * vectors[:, :-3] @ vectors[:, :-3].T
    shrunk = signal + 0.3 * (rho - signal)
    np.fill_diagonal(shrunk, 1)
    for steps, expected in (
        ({"dn": ac.Denoise(alpha=0.3)}, shrunk),
        ({"dn": ac.Denoise(alg="fixed")}, signal + flat),
        ({"dn": ac.Denoise(alg="spectral")}, signal),
        ({"dt": ac.Detone(n=3)}, rho - signal),
        (
            {"dt": ac.Detone(n=2), "order": ("dt",)},
            vectors[:, :-2] * values[:-2] @ vectors[:, :-2].T,
        ),
    ):
        matrix = processed(rho, 600, **steps).correlation
        assert_correlation(matrix)
        assert_allclose(matrix, rescaled(expected), atol=1e-10)


def test_repeated_eigenvalues_are_all_found():
    rho = block_correlation((40,) * 10, within=0.5, across=0.2)
    assert_allclose(processed(rho, 1000, dn=ac.Denoise(alg="fixed")).correlation, rho, atol=1e-10)


@pytest.mark.parametrize("alg", ["shrunk", "fixed", "spectral"])
@pytest.mark.parametrize("matrix", [NOISE, np.eye(5), np.eye(1)], ids=["noise", "identity", "one"])
def test_all_noise_gives_the_identity(alg, matrix):
    assert_allclose(processed(matrix, 10, dn=ac.Denoise(alg=alg)).correlation, np.eye(len(matrix)))


@pytest.mark.parametrize("n_rows", [40, 60])
def test_denoising_with_no_more_rows_than_assets(n_rows):
    returns = ac.simulate_market((20, 20, 20), 5000, group=1.0).returns
    truth, sample = np.corrcoef(returns.T), np.corrcoef(returns[:n_rows].T)
    cleaned = processed(sample, n_rows, dn=ac.Denoise()).correlation
    assert np.linalg.norm(cleaned - truth) < np.linalg.norm(sample - truth)


def test_what_the_steps_refuse():
    with pytest.raises(ac.InputError, match="n_observations"):
        processed(TONED, dn=ac.Denoise())
    with pytest.raises(ac.InputError, match="alpha is for"):
        ac.Denoise(alg="fixed", alpha=0.5)
    with pytest.raises(ac.InputError, match="leave nothing"):
        processed(TONED, dt=ac.Detone(n=5))
    with pytest.raises(ac.InputError, match="leaves asset . no variance"):
        processed(np.ones((3, 3)), dt=ac.Detone())
    with pytest.raises(ac.InputError, match="never runs it"):
        ac.MatrixProcessing(dn=ac.Denoise(), order=["pdm"])


def test_highams_example():
    nearest = processed([[1, 1, 0], [1, 1, 1], [0, 1, 1]]).correlation
    assert_allclose(nearest[np.triu_indices(3, 1)], [0.7607, 0.1573, 0.7607], atol=1e-4)


@pytest.mark.parametrize(
    ("size", "pdm", "atol"),
    [
        (4, ac.Posdef(), 1e-8),
        (30, ac.Posdef(), 1e-8),
        (110, ac.Posdef(), 5e-3),
        (110, ac.Posdef(tol=1e-9), 1e-8),
    ],
)
def test_the_repair_is_the_nearest_correlation_matrix(size, pdm, atol):
    matrix = indefinite(size)
    nearest = processed(matrix, pdm=pdm).correlation
    assert_correlation(nearest)
    assert np.linalg.eigvalsh(nearest)[0] > -1e-12
    assert_allclose(nearest, oracles.nearest_correlation(matrix), atol=atol)


def test_a_repair_that_stops_early_warns_and_is_valid(monkeypatch):
    monkeypatch.setattr(posdef, "_MAX_STEPS", 1)
    with pytest.warns(ac.AssetClustersWarning, match="short of the nearest"):
        nearest = processed(indefinite(20)).correlation
    assert np.linalg.eigvalsh(nearest)[0] > -1e-12


def test_a_singular_ready_matrix_is_left_alone():
    ready = ac.from_correlation(np.corrcoef(tied_returns(sizes=(20, 20), n_rows=10).T))
    assert ac.MatrixProcessing().apply(ready).correlation is ready.correlation


def test_a_gram_matrix_is_never_factorised(monkeypatch):
    monkeypatch.delattr(np.linalg, "cholesky")
    monkeypatch.delattr(np.linalg, "eigh")
    returns = tied_returns(sizes=(20, 20), n_rows=10)
    for ce in ("pearson", "spearman", "kendall", "gerber"):
        assert_correlation(ac.ProcessedCovariance(ce=ce).cor(returns))


def test_the_repair_keeps_duplicates_and_groups():
    market = ac.simulate_market((60, 50, 40), 200, group=1.2)
    returns = with_gaps(market.returns[:, [*range(150), 0, 1, 2, 2]], share=0.3)
    assert np.linalg.eigvalsh(ac.Covariance().cor(returns))[0] < -0.1
    result = ac.clusterise(ac.ClustersEstimator(), returns)
    assert np.linalg.eigvalsh(result.S)[0] > -1e-10
    assert not result.D[[0, 1, 2, 2], [150, 151, 152, 153]].any()
    assert blocks(result.cut(3).labels[:150]) == blocks(market.labels)


def test_a_step_on_an_indefinite_matrix_is_repaired():
    matrix = processed(
        indefinite(12) / 2 + np.eye(12) / 2, dt=ac.Detone(), order=["dt"]
    ).correlation
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12


@attrs.frozen(kw_only=True)
class Scale(ac.AbstractMatrixProcessingAlgorithm):
    by: float

    def process(self, estimate):
        return self.by * estimate.correlation + (1 - self.by) * np.eye(len(estimate.assets))


def test_a_custom_step_runs_as_often_as_it_is_named_and_keeps_the_variances():
    result = processed(TONED, alg=Scale(by=0.5), order=("alg", "dn", "alg"))
    assert_allclose(result.covariance, np.array(TONED) / 4 + np.diag(np.diag(TONED)) * 0.75)


def test_a_custom_step_is_checked_and_can_be_repaired():
    with pytest.raises(ac.PluginError, match="^Scale .* outside"):
        processed(TONED, alg=Scale(by=2))
    ce = ac.ProcessedCovariance(mp=ac.MatrixProcessing(alg=Scale(by=-1), order=("alg", "pdm")))
    assert np.linalg.eigvalsh(ce.cor(tied_returns()))[0] > -1e-12
