"""Measurements, each run from the root of a clone with `python -m benchmarks.NAME`."""
