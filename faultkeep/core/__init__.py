"""The words that every other layer shares: frozen data and protocols, with no I/O."""
