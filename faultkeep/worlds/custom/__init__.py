"""Worlds that the user's own programs or Python object keep.

They only report their whole state, and may load one. The changes are worked out here.
"""

from faultkeep.worlds.custom.command import CommandKind
from faultkeep.worlds.custom.python import PythonKind

__all__ = ["CommandKind", "PythonKind"]
