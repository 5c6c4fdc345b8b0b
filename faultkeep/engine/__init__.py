"""The pure heart of a run: pick faults, apply them, and reach verdicts."""
