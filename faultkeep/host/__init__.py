"""This machine: its processes, files, settings and secrets."""
