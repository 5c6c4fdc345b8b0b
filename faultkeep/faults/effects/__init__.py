"""Faults that leave the agent unsure, or wrong, about what it did."""
