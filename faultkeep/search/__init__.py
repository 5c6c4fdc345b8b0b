"""The searches: `explore` finds faults that break an agent, and `shrink` reduces them."""

# The default numbers of trials. They are here so that `--help` can show them without importing a search.
EXPLORE_BUDGET, SHRINK_BUDGET = 100, 150
# With no budget given, an exploration that has a finding ends after so many trials. Only a pass needs them all.
ENOUGH_TRIALS = 30
