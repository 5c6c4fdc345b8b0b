"""A SQLite database as a world, observed from outside: nothing is added to it, and a look takes no lock.

`files` finds the pages that commits have changed, `btree` finds the rows that those pages hold, and `mirror` has
SQLite read those rows in a private copy, before and after it takes the pages. Commits that are still in a
write-ahead log are taken one by one. Of any others only the sum is left, and their effects are marked `summed`.
"""
