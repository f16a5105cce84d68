"""What every stage shares: errors, inputs, weights, measures, kernels and threads."""
