"""Makes a Python process of a trial trust the gateway, even where a library brings a CA bundle of its own.

This folder is put first on PYTHONPATH. Whenever a TLS context loads certificates, it is given the one in FAULTKEEP_CA
too. Nothing is imported early, and the `sitecustomize` that this one hides still runs. It runs in any Python 3.

Where a trial runs in a clone, FAULTKEEP_CLONE names the project and the clone, and imports go to the clone.

A file that `logging` opens gets the flag O_NOATIME, by which `worlds/project/files.py` knows it for a log.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _trust(ssl: Any) -> None:
    load = ssl.SSLContext.load_verify_locations

    def extend(name: str) -> None:
        original = getattr(ssl.SSLContext, name)

        def extended(context: Any, *arguments: Any, **options: Any) -> None:
            original(context, *arguments, **options)
            load(context, cadata=certificate)

        setattr(ssl.SSLContext, name, extended)

    certificate = bytes.fromhex(_CERTIFICATE)
    extend("load_verify_locations")
    extend("set_default_verify_paths")


def _flag_logs(logging: Any) -> None:
    original = logging.FileHandler._open

    def flagged(handler: Any) -> Any:
        import fcntl
        from contextlib import suppress

        stream = original(handler)
        with suppress(Exception):
            fcntl.fcntl(stream, fcntl.F_SETFL, fcntl.fcntl(stream, fcntl.F_GETFL) | os.O_NOATIME)
        return stream

    logging.FileHandler._open = flagged


class _Finder:
    """Waits for the module `name` to be imported, since gevent and the like must come before it.

    It is given to `patch` if it `has` that name, which a project's own module may not.
    """

    def __init__(self, name: str, has: str, patch: Any) -> None:
        self._name, self._has, self._patch = name, has, patch

    def install(self) -> None:
        if hasattr(sys.modules.get(self._name), self._has):
            self._patch(sys.modules[self._name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                if hasattr(module, self._has):
                    self._patch(module)

            spec.loader.exec_module = execute_and_patch
        return spec


def _import_from(project: str, clone: str) -> None:
    """An editable install adds the project to `sys.path`, or installs a finder with a map of its packages."""

    def moved(path: str) -> str:
        inside = f"{path}/".startswith(f"{project}/") and not path.endswith("-packages")
        return clone + path[len(project) :] if inside else path

    sys.path[:] = map(moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):
            module.MAPPING.update({package: moved(path) for package, path in module.MAPPING.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)


def _run_the_hidden_one() -> None:
    here, own = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


_CERTIFICATE = os.environ.get("FAULTKEEP_CA", "")
if __name__ == "sitecustomize":
    if _CERTIFICATE:
        _Finder("ssl", "SSLContext", _trust).install()
    if hasattr(os, "O_NOATIME"):
        _Finder("logging", "FileHandler", _flag_logs).install()
    _run_the_hidden_one()
    if "FAULTKEEP_CLONE" in os.environ:
        _import_from(*os.environ["FAULTKEEP_CLONE"].split("\n", 1))
