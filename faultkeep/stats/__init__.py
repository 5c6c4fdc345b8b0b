"""Statistics over trials and runs: intervals, usage, cascades, comparisons and drift."""
