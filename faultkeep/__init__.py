"""Break a tool-using agent on purpose, and judge it by what it did to the world."""

__version__ = "0.1.0"
