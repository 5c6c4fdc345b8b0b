"""Wrappers that users put in their own code, and the launcher that applies them with no edit.

They need only the standard library of Python 3.9, and are safe to ship. Imports here are relative, because the launcher
loads this package under another name, in an interpreter that has no Faultkeep.
"""

from .errors import InjectedDisconnect, InjectedError, InjectedTimeout
from .wrappers import call, memory, node, tool

__all__ = ["InjectedDisconnect", "InjectedError", "InjectedTimeout", "call", "memory", "node", "tool"]
