"""The search for groups that have a factor of their own. docs/method.md gives the model.

Its products in single precision hold BLAS to one thread, or their rounding would depend on how many
there are.
"""
