"""Clusters through time: each window proposes changes, and the evidence decides."""
