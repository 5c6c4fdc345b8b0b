"""How many bugs `explore` finds with no hint."""
