"""The inputs and results of workflows and activities. They are in histories, so they are a stored format."""
