"""The stored record of runs: histories, their blobs, and what can be rebuilt from them."""
