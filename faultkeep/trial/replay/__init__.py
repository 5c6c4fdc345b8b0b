"""Running an agent against a record: a resume, a fork or a replay."""
