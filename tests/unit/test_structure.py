"""Rules for the package as a whole, which the import contracts cannot state."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import faultkeep


def test_imports_have_no_cycle_even_inside_functions():
    graph = grimp.build_graph("faultkeep", cache_dir=None)
    # The package itself names its public classes for type checkers, and imports none of them until it is used.
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules - {"faultkeep"}}
    assert "faultkeep.cli.display" in imports["faultkeep.cli.common"]
    TopologicalSorter(imports).prepare()


def test_no_class_name_is_defined_twice():
    root, files = Path(faultkeep.__file__).parent, defaultdict(list)
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                files[node.name].append(str(path.relative_to(root)))
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
