"""Faults in what a tool returns."""
