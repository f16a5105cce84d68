"""Results and trackers on disk, in one versioned format."""
