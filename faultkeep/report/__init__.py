"""Evidence, put in forms that people and programs read."""
