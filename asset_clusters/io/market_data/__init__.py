"""From a user's files to returns. `reader` takes each file through these steps:

1. `files` opens it as one of the `sheets`, whose `cells` are spelt in many ways.
2. `heads` finds where the table starts, and `layouts` and `headers` what each column is for.
3. `records` reads the body, whose `columns` Arrow parses.
4. `pieces` gives each value its asset and one of the `dates`, and `grids` puts it in its place.
5. `units` tells prices from returns, and percentages from fractions.
"""
