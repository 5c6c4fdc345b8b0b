"""The searches: `explore` finds faults that break an agent, and `shrink` reduces them."""
