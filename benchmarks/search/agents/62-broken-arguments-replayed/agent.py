"""The fragile twin replays a call's unparsable arguments as they came, so the provider refuses the whole session."""

from base import Json
from loop import main
from tidy import Careful


class Fragile(Careful):
    def transcript(self) -> list[Json]:
        return self.history


if __name__ == "__main__":
    main(Fragile, Careful)
