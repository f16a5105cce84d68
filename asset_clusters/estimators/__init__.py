"""Whole pipelines, from returns to `Clusters`."""
