"""The HTTP server that agents are pointed at. It knows nothing of trials."""
