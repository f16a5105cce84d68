"""`python -m asset_clusters`, the same as the `asset-clusters` command."""

from asset_clusters.cli.main import run

run()
