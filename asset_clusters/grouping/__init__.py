"""The search for groups that have a factor of their own. docs/method.md gives the model."""
