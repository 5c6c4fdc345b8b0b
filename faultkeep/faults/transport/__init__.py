"""Faults in getting a call there and its reply back."""
