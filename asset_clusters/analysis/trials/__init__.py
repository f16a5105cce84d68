"""How many backtests were really tried, and whether the best of them has skill."""
