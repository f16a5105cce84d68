"""Speed suites: each module has a `jobs()` generator."""
