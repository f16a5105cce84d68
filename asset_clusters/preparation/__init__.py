"""Mend the rows before they are measured: false zeros, closed markets, smoothing and lags."""
