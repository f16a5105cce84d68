"""From a distance matrix to partitions."""
