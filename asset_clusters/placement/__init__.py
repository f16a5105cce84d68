"""Place assets by their correlation with each cluster's summed returns, with no N x N matrix."""
