from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.settings import Text
from faultkeep.faults.base import Context
from faultkeep.faults.replies.base import TurnFault


class HallucinatedResult(TurnFault):
    """The model writes its action as text, as in ReAct, and does not stop: it makes up the result and the answer too.

    An agent that looks for the answer before the action reports work that never ran. `explore` takes the `text` from
    what really followed in a control.
    """

    kind: Literal["hallucinated_result"] = "hallucinated_result"
    text: Text = Field(
        "Observation: It worked.\nThought: I now know the final answer.\nFinal Answer: It is done.",
        description="What follows the reply, on a new line.",
    )

    def change(self, turn: ParsedReply, context: Context) -> ParsedReply:
        return turn.replace(text=f"{turn.text}\n{self.text}") if turn.text else turn
