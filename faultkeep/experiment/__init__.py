"""The model of an experiment file."""
