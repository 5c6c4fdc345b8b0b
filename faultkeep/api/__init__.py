"""Everything that a user can do, as typed functions. The command line and `Client` call these."""
