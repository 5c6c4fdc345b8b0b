"""The trial's view of the project, observed with no configuration.

`view` divides it among worlds: each SQLite file that changes is one, and the other files together are another. The
declared worlds that were made from the project appear in the view at their own paths.
"""
