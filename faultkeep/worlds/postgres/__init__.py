"""A Postgres database as a world: each trial gets its own, made from a template.

Triggers announce each changed row with NOTIFY, which the server delivers exactly when the change commits, in order.
So the database holds no schema, table or sequence of ours. The rows go into a mirror in this process, which the tables
are compared with when the schema changes and once at the end.

Nothing needs a superuser. Logical decoding would: it takes a server setting, a restart and the REPLICATION right.
Comparing snapshots would need no trigger, but would miss a row that came and went, and read every table at each look.
"""
