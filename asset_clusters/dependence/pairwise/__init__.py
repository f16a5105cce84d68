"""What all measures share: weighted rows, patterns of gaps, loops over pairs, and the fill."""
