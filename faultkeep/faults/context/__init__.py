"""Faults in what a model is sent."""
