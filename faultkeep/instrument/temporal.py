"""The launcher's part for an agent that is a Temporal workflow: finding activities, and redirecting clients."""

from __future__ import annotations

import ast
import dataclasses
import functools
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from .rewriting import Definition

# The variable that holds the address of the trial's own server, and the one that asks for all this.
ADDRESS, ENABLED = "FAULTKEEP_TRIAL_TEMPORAL", "FAULTKEEP_WRAP_ACTIVITIES"
NAMESPACE = "default"


def is_activity(function: Definition) -> bool:
    """Whether `function` has the decorator `activity.defn`, however imported, and no wrapper of ours yet."""
    names = [ast.unparse(one.func if isinstance(one, ast.Call) else one).split(".") for one in function.decorator_list]
    return any(name[-1] == "defn" for name in names) and not any(name[0] == "faultkeep" for name in names)


def in_workflow() -> bool:
    """Whether this is workflow code, which is replayed, and so must not call the gateway."""
    if not hasattr(workflow := sys.modules.get("temporalio.workflow"), "unsafe") or workflow is None:
        return False
    return bool(workflow.unsafe.in_sandbox() or getattr(workflow, "in_workflow", bool)())


class Redirect:
    """An import hook by which every client of the Python SDK connects to the trial's server, whatever it is told."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "temporalio.client" or not (spec := PathFinder.find_spec(name, path)) or not spec.loader:
            return None
        execute = spec.loader.exec_module

        def execute_and_redirect(module: Any) -> None:
            execute(module)
            _redirect(module.Client, sys.modules["temporalio.service"].ServiceClient)

        vars(spec.loader)["exec_module"] = execute_and_redirect
        return spec


def _redirect(client: Any, service: Any) -> None:
    """Plugins configure a connection before `ServiceClient.connect`, so nothing comes after this."""
    connect, initialize = service.connect, client.__init__

    @functools.wraps(connect)
    async def connect_to_the_trial(config: Any) -> Any:
        plain = {"tls": False, "api_key": None, "http_connect_proxy_config": None}
        return await connect(dataclasses.replace(config, target_host=os.environ[ADDRESS], **plain))

    @functools.wraps(initialize)
    def initialize_in_its_namespace(self: Any, *args: Any, **kwargs: Any) -> None:
        initialize(self, *args, **{**kwargs, "namespace": NAMESPACE})

    service.connect, client.__init__ = staticmethod(connect_to_the_trial), initialize_in_its_namespace
