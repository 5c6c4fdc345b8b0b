"""The other hosts that a trial connects to: routing them, standing in for them, recording them and blocking them."""
