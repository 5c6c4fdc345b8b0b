"""From an experiment file to a run's submission, and back again on a worker."""
