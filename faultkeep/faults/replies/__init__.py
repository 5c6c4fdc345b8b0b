"""Faults in what a model returns."""
