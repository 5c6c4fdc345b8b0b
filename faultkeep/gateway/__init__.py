"""The HTTP server that agents are pointed at, the step pipeline, and upstream models and tool servers."""
