"""The base class of faults, and the context that they act through."""

from abc import abstractmethod
from collections.abc import Sequence
from random import Random
from typing import ClassVar, Literal, Protocol

from faultkeep.core.exchange import Ability, Boundary, Call, Failure, Forward, Reply
from faultkeep.core.settings import Settings

TIMED_OUT = Failure("The request timed out.", reason="timeout")
_BELONGS_IN_WHEN = {"tool", "model", "memory", "edge", "task", "does", "where", "nth", "times", "until", "probability"}


class StepContext(Protocol):
    """What a trial, the proxy or a session offers to all the faults of one step."""

    @property
    def tokens(self) -> int:
        """The tokens that earlier steps used."""

    async def sleep(self, seconds: float) -> bool:
        """Wait for `seconds`. Returns early, with False, once the agent has ended."""

    async def hold(self, seconds: float) -> None:
        """Wait for `seconds`; in a trial, only until the agent gives this call up or goes on to another."""

    async def interfere(self, change: str | Sequence[str]) -> str:
        """Run SQL, or a command's words, on the world as another party. Returns why nothing changed, if nothing did."""

    def deliver_in_turn(self) -> None:
        """Have the task's next delivery wait for the answer to the one before, and not arrive together with it."""

    def retry_turn(self, after: float) -> None:
        """End all faults once this turn is over, and put it to the agent again `after` so many seconds."""

    async def write_to_a_copy(self, call: Call) -> Reply | None:
        """Forward `call` to a throwaway copy of the worlds. None if it wrote nothing there."""

    def defer(self, steps: int | None) -> None:
        """Forward this call so many `steps` later, or with None at the end. Its reply is discarded."""

    async def restart_agent(self, *, tear: bool = False) -> bool:
        """Kill the agent, perhaps `tear` its last write to a file, and start it again. False if it had ended."""

    def refuse_listing(self, *, handshake: bool = False) -> None:
        """Have every MCP server fail `tools/list`, or else the `handshake`, until this turn is answered."""

    async def stop_turn(self, follow_up: str | None) -> bool:
        """Stop the turn as its user would, and send `follow_up` or else that turn again. False if it is over."""

    async def interject(self, text: str, *, stranger: bool = False) -> bool:
        """Send `text` as the user, or as a `stranger`, beside the turn that is open. False if that is over."""

    def restart_before_turn(self) -> bool:
        """Start the agent afresh before it gets this turn. False if every turn starts it afresh."""

    def forget_session(self) -> None:
        """Have the server refuse this call's session from now on."""

    async def paraphrase(self, text: str) -> str:
        """Return `text` in other words."""

    def wrote(self) -> bool:
        """Whether this call has been seen to change a world."""

    async def before_latest_write(self, call: Call) -> Reply | None:
        """Forward `call` to a throwaway copy of the worlds as they were. None if nothing was written yet."""


class Context(StepContext, Protocol):
    """What a fault may do besides forwarding. Methods that need a world or an agent raise BadInput outside a trial."""

    def miss(self, reason: str) -> None:
        """Record the `reason` why the fault changed nothing here. It keeps its turn for the next matching call."""

    def plant(self, value: str, was: str = "", field: str = "") -> None:
        """Record the `value` that the fault put in `field`, and what `was` there, so that checks can trace it."""

    @property
    def chance(self) -> Random:
        """A random generator, seeded for this fault on this call."""

    @property
    def firings(self) -> int:
        """How often this rule has fired on earlier steps."""


class Fault(Settings):
    """A stateless way for a call to go wrong. Its fields are its configuration, its docstring its manual.

    A subclass implements `apply`. `kind` is its name in an experiment, and `boundaries` are the sorts of call it fits.
    """

    kind: str

    boundaries: ClassVar[tuple[Boundary, ...]] = ("model", "tool", "memory")
    # The write happens although the agent is told otherwise, so some world must show it.
    lets_write_through: ClassVar[bool] = False
    # True for a fault that acts on time or on the world, and so has fired even if the agent never gets the reply.
    fires_without_reply: ClassVar[bool] = False

    def needs(self, boundary: Boundary) -> set[Ability]:
        """Return the abilities that a call at `boundary` must offer for this fault to apply."""
        return {Ability.INTERCEPT}

    def usual_times(self) -> int | Literal["always"]:
        """How often it fires where `when` does not say."""
        return 1

    def objection(self, boundary: Boundary) -> str:
        """Why this fault, as configured, can never apply at `boundary`; empty if it can."""
        return "" if boundary in self.boundaries else f"applies to {', '.join(self.boundaries)} calls only"

    @classmethod
    def hint(cls, key: str) -> str:
        return "It belongs inside 'when'." if key in _BELONGS_IN_WHEN else super().hint(key)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*super().known_keys(), "when"]

    @abstractmethod
    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        """Return the reply that the agent gets for `call`. `await forward(call)` gives the real one.

        Call `context.miss` if nothing was changed.
        """
