"""Steps from one correlation matrix to a cleaner one."""
