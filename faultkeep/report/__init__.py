"""Runs and trials as terminal output, HTML, Markdown, JUnit and JSON."""
