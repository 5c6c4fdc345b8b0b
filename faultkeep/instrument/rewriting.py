"""Rewriting the syntax tree of a function, so that its calls pass through the launcher.

The body is moved into an inner function, which the launcher is given to run:

    @framework.tool                     @framework.tool
    def refund(order: int):             def refund(order: int):
        "Refund an order."                  "Refund an order."
        return db.refund(order)             def __body__(order):
                                                return db.refund(order)
                                            return __faultkeep__.call("agent:refund", __body__, "", order)

A decorator would hand frameworks another function. This way they get the agent's own, with its signature, defaults,
annotations, globals and source lines, and every decorator stays outside the faults.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Union

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef]
# The built-in name by which rewritten code finds the launcher.
LAUNCHER = "__faultkeep__"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """Every function under `node`, by a name such as `refund`, `Shop.refund` or `main.refund`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield prefix + child.name, child
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield from definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, prefix)


def is_generator(node: ast.AST) -> bool:
    """Whether the function `node` yields, and so has no one result."""
    own = (child for child in ast.iter_child_nodes(node) if not isinstance(child, _SCOPES))
    return any(isinstance(child, (ast.Yield, ast.YieldFrom)) or is_generator(child) for child in own)


def wrap(function: Definition, target: str) -> None:
    """Have the launcher run the body of `function`, as the tool `target`."""
    names, keywords = _parameters(function)
    listed, start = ", ".join(names), _after_docstring(function)
    define, call = f"def __body__({listed}): pass", f"{LAUNCHER}.call"
    if isinstance(function, ast.AsyncFunctionDef):
        define, call = f"async {define}", f"await {call}_async"
    inner, outer = _statements(f"{define}\nreturn {call}({target!r}, __body__, {keywords!r}, {listed})", function)
    assert isinstance(inner, (ast.FunctionDef, ast.AsyncFunctionDef))
    inner.body = function.body[start:] or inner.body
    function.body[start:] = [inner, outer]


def trace(function: Definition, target: str) -> None:
    """Have `function` tell the launcher of each call to it, under the name `target`."""
    names, keywords = _parameters(function)
    arguments = ", ".join(f"{name!r}: {name}" for name in names)
    start = _after_docstring(function)
    function.body[start:start] = _statements(f"{LAUNCHER}.note({target!r}, {{{arguments}}}, {keywords!r})", function)


def _parameters(function: Definition) -> tuple[list[str], str]:
    """The names of all its parameters, and that of its `**` parameter if it has one."""
    own = function.args
    every = (*own.posonlyargs, *own.args, own.vararg, *own.kwonlyargs, own.kwarg)
    return [one.arg for one in every if one], own.kwarg.arg if own.kwarg else ""


def _after_docstring(function: Definition) -> int:
    return int(ast.get_docstring(function, clean=False) is not None)


def _statements(source: str, function: Definition) -> list[ast.stmt]:
    """The statements in `source`, placed at the line where `function` begins."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        vars(node).update(lineno=function.lineno, end_lineno=function.lineno, col_offset=0, end_col_offset=0)
    return tree.body
