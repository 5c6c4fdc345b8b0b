"""Verdicts: on a trial from its evidence, and on a run from its trials."""
