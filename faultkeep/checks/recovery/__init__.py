"""Checks that the agent gets going again."""
