"""Choosing the mechanism that isolates trials on this machine."""

import os
from functools import cache
from pathlib import Path

from faultkeep.core.errors import BadInput
from faultkeep.isolation.base import Isolation
from faultkeep.isolation.fallback import Fallback
from faultkeep.isolation.namespaces import Namespaces

SETTING = "FAULTKEEP_ISOLATION"
# In order of preference.
MECHANISMS: tuple[type[Isolation], ...] = (Namespaces, Fallback)
_WAYS_OUT = (
    "Allow user namespaces (Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0; Docker: --privileged), "
    "or use Linux 5.19 or later with Landlock. Or, if the agent can harm nothing here, add to the experiment:  "
    f"isolation: off  (or set {SETTING}=off)"
)


class NoIsolation(BadInput):
    """No mechanism works here. The message has the ways out."""


def turned_off() -> bool:
    """Whether the environment turns isolation off for the runs that this process submits."""
    return os.environ.get(SETTING) == "off"


def choose(project: Path) -> type[Isolation]:
    """The first mechanism that passes its self-test and fits `project`. Raises NoIsolation.

    FAULTKEEP_ISOLATION may name the only one to try, or be `none`, which acts as a machine that has none.
    """
    wanted, names = os.environ.get(SETTING, ""), [one.name for one in MECHANISMS]
    if wanted not in {"", "off", "none", *names}:
        raise BadInput(f"{SETTING} must be one of {', '.join(names)} or off, but is {wanted!r}.")
    reasons = []
    for mechanism in MECHANISMS:
        if not (why := why_not(mechanism) or mechanism.misfit(project)):
            return mechanism
        reasons.append(f"{mechanism.name}: {why}")
    raise NoIsolation(f"this machine cannot isolate the agent, so it was not run ({'; '.join(reasons)}). {_WAYS_OUT}")


def why_not(mechanism: type[Isolation]) -> str:
    """Why `mechanism` cannot be used on this machine, or an empty string."""
    wanted = os.environ.get(SETTING, "")
    return _self_test(mechanism.name) if wanted in {"", "off", mechanism.name} else f"{SETTING} is {wanted}"


@cache
def _self_test(name: str) -> str:
    return next(one for one in MECHANISMS if one.name == name).self_test()
