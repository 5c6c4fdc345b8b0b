"""How many trials a search may run by default. They stand apart so that `--help` can show them and stay light."""

EXPLORE_BUDGET, SHRINK_BUDGET = 30, 150
