"""Tools whose work leaves no state to observe."""

from faultkeep.core.settings import Settings

# The world that their effects are in.
DECLARED = "declared"


class Declaration(Settings):
    """Each call to `tool` that succeeds is an insert into `resource`. `key` names its idempotency key."""

    tool: str
    resource: str | None = None
    key: str | None = None
