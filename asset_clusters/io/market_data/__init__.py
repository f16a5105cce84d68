"""From a user's files to returns. `reader` takes each file through these steps:

1. `files` opens it as one of the `sheets`, whose `cells` are spelt in many ways. The short
   files of a folder are joined into `stacks`.
2. `table_start` finds the header and the first records.
3. `layouts` gives each column its role, and `headers` its asset, by the names in `fields`.
4. `records` reads the body, and `labels` gives each record its asset and one of the `dates`.
5. `blocks` puts the values of one file, and then of all, on a grid of dates by assets.
6. `units` tells prices from returns, and percentages from fractions.
"""
