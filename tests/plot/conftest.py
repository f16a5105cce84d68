import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("Agg")
    yield
    pyplot.close("all")
