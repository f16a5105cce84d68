"""Hook specifications, plugin discovery and look-up by name."""
