"""What answers an agent's model calls: a provider, or a script."""
