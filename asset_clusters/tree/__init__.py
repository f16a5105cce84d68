"""Dendrograms: their nodes, cuts and leaf orders."""
