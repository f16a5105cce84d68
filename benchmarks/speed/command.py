"""The command as a whole process, beside a five-line skfolio script."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import asset_clusters as ac
from benchmarks.harness import Job, market

_SCRIPT = """
import sys, pandas as pd
from skfolio.cluster import HierarchicalClustering
from skfolio.distance import PearsonDistance
returns = pd.read_csv(sys.argv[1], index_col=0).pct_change().dropna()
print(HierarchicalClustering().fit(PearsonDistance().fit(returns).distance_).labels_)
"""


def jobs() -> Iterator[Job]:
    compileall.compile_dir(Path(ac.__file__).parent, quiet=1)  # As installing does.
    with tempfile.TemporaryDirectory() as folder:
        for n_assets, n_rows in ((20, 250), (3000, 2520), (471, 1440)):
            path = _prices(Path(folder), n_assets, n_rows)
            yield _fit(path, f"{n_assets:,} assets x {n_rows:,} rows")
        yield Job(name="`asset-clusters --help`", size="", ours=lambda: _command("--help"))
        yield Job(
            name="`asset-clusters fit`, first run, compiling",
            size="471 assets x 1,440 rows",
            ours=lambda: _command("fit", path, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)),
        )


def _prices(folder: Path, n_assets: int, n_rows: int) -> str:
    prices = 50 * np.cumprod(1 + market(n_assets, n_rows), axis=0)
    frame = pd.DataFrame(prices, index=pd.bdate_range("2015-01-05", periods=n_rows, name="date"))
    path = folder / f"{n_assets}.csv.gz"
    frame.add_prefix("S").round(4).to_csv(path, compression={"method": "gzip", "compresslevel": 3})
    return str(path)


def _fit(path: str, size: str) -> Job:
    return Job(
        name="`asset-clusters fit`, gzipped CSV",
        size=size,
        ours=lambda: _command("fit", path),
        peer_name="skfolio script",
        peer=lambda: _python("-c", _SCRIPT, path),
    )


def _command(*arguments: str, **environment: str) -> None:
    _python("-m", "asset_clusters", *arguments, **environment)


def _python(*arguments: str, **environment: str) -> None:
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
