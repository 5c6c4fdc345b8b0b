"""One running trial. It is only a cache of the history: losing it loses nothing."""
