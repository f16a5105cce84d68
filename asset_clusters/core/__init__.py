"""The framework's vocabulary: errors, components, options, weights and `factory`."""
