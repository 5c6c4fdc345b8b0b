"""A SQLite database as a world.

Triggers in the trial's copy log every row that changes, so looking costs as much as the change and
not as much as the database. The log is replayed on a private mirror, which fills in what triggers
cannot see: the rows that a REPLACE pushes out. When the schema changes, and once at the end, the
database is compared with the mirror in full, so that nothing escapes the ledger.
"""
