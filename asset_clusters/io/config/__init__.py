"""Estimators as dicts, JSON and TOML."""
