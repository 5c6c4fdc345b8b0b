"""Reading an agent's answer, and the facts that it is held to."""
