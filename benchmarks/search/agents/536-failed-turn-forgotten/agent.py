"""The context is stored only when a turn succeeds, so the next turn knows nothing of a failed one."""

import dates
import steadier
import steady
from loop import main


class Sturdy(steadier.Steady, steady.Steady):
    """Stores each message as it comes."""


class Fragile(Sturdy):
    def save(self) -> None:
        """The context is stored with the answer."""

    def turn(self, text: str) -> str:
        answer = super().turn(text)
        super().save()
        return answer


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
