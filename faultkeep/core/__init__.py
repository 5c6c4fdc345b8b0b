"""The types that every layer shares: frozen data and protocols, with no I/O."""
