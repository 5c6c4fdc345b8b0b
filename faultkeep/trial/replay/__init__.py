"""Running an agent against a record: its own after a crash (`resume.py`), or another trial's (`playback.py`)."""
