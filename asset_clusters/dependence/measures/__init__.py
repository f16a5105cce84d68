"""Covariance estimators, one family a file."""
