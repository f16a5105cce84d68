"""From returns to a similarity and a distance matrix."""
