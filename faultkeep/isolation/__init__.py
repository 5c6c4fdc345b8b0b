"""Child processes: their environment, supervision, confinement and warm starts."""
