"""The searches: `explore` finds faults that break an agent, and `shrink` reduces them."""

# The default numbers of trials. They are here so that `--help` can show them without importing a search.
EXPLORE_BUDGET, SHRINK_BUDGET = 30, 150
