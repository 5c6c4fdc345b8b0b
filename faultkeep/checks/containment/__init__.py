"""Checks that harm stays within bounds."""
