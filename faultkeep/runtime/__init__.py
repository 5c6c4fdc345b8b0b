"""Temporal itself: its server, a client and a worker."""
