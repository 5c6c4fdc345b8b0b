"""All that a user can do, as typed functions. The command line is a thin face on these."""
