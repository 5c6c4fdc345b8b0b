"""Checks on what the agent says."""
