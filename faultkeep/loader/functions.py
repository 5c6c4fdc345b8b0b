"""Looking for a function in a user's module without running any of it."""

import ast
import symtable
from pathlib import Path
from tokenize import open as open_source

from faultkeep.core.text import suggestion


def missing_function(source: Path, name: str) -> str:
    """Why `name` is certainly not in the module, or an empty string."""
    try:
        with open_source(source) as file:
            code = file.read()
        tree, table = ast.parse(code), symtable.symtable(code, str(source), "exec")
    except (SyntaxError, ValueError):
        # It may be written for a newer Python than ours.
        return ""
    bound = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
    dynamic = "__getattr__" in bound or any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree))
    if dynamic or name.partition(".")[0] in bound:
        return ""
    functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return f"{source.name} has no function '{name}'. {suggestion(name, functions)}"
