"""The `asset-clusters` command, one file for each subcommand. `--help` imports no NumPy."""
