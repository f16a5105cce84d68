"""From an estimate of dependence to distances."""
