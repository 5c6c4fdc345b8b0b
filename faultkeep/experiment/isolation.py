"""The `isolation` key."""

from typing import Annotated

from pydantic import BeforeValidator

from faultkeep.core.settings import Settings, Texts


class IsolationSettings(Settings):
    """`writable` are the real paths that a trial may change. `ignore` is for the project's files and tables."""

    writable: Texts = ()
    ignore: Texts = ()


def _switch(value: object) -> object:
    """YAML 1.1 reads `off` and `on` as booleans."""
    if value is False or value == "off":
        return None
    if value is True or value is None or value == "on":
        return {}
    if not isinstance(value, dict | IsolationSettings):
        raise ValueError("expected off, or {writable: [PATH]}.")
    return value


# None is `off`.
WrittenIsolation = Annotated[IsolationSettings | None, BeforeValidator(_switch)]
