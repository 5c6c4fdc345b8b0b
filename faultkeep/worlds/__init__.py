"""The state that an agent acts on."""
