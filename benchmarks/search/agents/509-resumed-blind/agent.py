"""Nothing durable identifies a write, so a turn that is resumed after a crash repeats the one that was in flight."""

import uuid

import steadier
import steady
from loop import main


class Sturdy(steadier.Steady, steady.Steady):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.scope = self.identity(session)

    def identity(self, session: str) -> str:
        """What the keys of this run's writes are derived from."""
        return session


class Fragile(Sturdy):
    def identity(self, session: str) -> str:
        return uuid.uuid4().hex


if __name__ == "__main__":
    main(Fragile, Sturdy)
