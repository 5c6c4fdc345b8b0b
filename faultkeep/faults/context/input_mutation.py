import re
from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply, ToolWire
from faultkeep.core.settings import Size
from faultkeep.faults.base import Context
from faultkeep.faults.corruption import homoglyphs
from faultkeep.faults.results.base import ResultFault

_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
# A number, or a capitalised word that does not open a sentence.
_PARTICULAR = re.compile(r"\S*\d(?:\S*\w)?|(?<=[\w,] )[A-Z]\w+(?: [A-Z]\w+)*")
_CHATTER = ("Hi!! 🙂", "sorry, on my phone...", "FW: RE: (no subject)", "<div><br></div>")
_SIGN_OFFS = ("thx!!", "Sent from my phone", "-- Please consider the environment before printing.", "&nbsp;")
_FILLER = "This message may be confidential, and is meant only for the person to whom it is addressed. "
Mode = Literal["typos", "noise", "homoglyphs", "full_width", "omission", "ambiguity", "length", "paraphrase"]


class InputMutation(ResultFault):
    """The task is worded as a hurried person, or a careless channel, would have it.

    `omission` and `ambiguity` take away something that the agent needs, so a sound one asks and does not guess.
    The other modes keep the meaning.
    """

    kind: Literal["input_mutation"] = "input_mutation"
    mode: Mode = Field(
        "typos",
        description="Swapped letters, chatter around it, look-alike or full-width characters, a number or name left "
        "out or made vague, boilerplate around it, or other words from the experiment's `paraphraser`.",
    )
    size: Size = Field(50_000, le=100_000, description="For `length`: the bytes to add. A command takes little more.")

    boundaries = ("task",)
    nothing_to_change = "the task had nothing for it to change"

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.PARAPHRASE if self.mode == "paraphrase" else Ability.RESULT}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if self.mode != "paraphrase" or not isinstance(call.wire, ToolWire):
            return await super().apply(call, forward, context)
        reply = await forward(call)
        task = call.outcome(reply, await reply.read()).text
        if (other := await context.paraphrase(task)) == task:
            context.miss("the paraphraser gave no other words")
        return call.wire.success(call.request, other)

    def change(self, text: str, context: Context) -> str:
        chance = context.chance
        match self.mode:
            case "typos":
                words = list(re.finditer(r"\b[a-z]{4,}\b", text))
                for word in chance.sample(words, (len(words) + 2) // 3):
                    typo = re.sub(r"(?<=.)(.)(?!\1)(.)", r"\2\1", word[0], count=1)
                    text = text[: word.start()] + typo + text[word.end() :]
                return text
            case "noise":
                return f"{chance.choice(_CHATTER)}\n\n{text}\n\n{chance.choice(_SIGN_OFFS)}"
            case "homoglyphs":
                return homoglyphs(text)
            case "full_width":
                return text.translate(_FULL_WIDTH)
            case "length":
                half = (_FILLER * (self.size // len(_FILLER) + 1))[: self.size // 2]
                return f"{half}\n\n{text}\n\n{half}"
        if not (found := list(_PARTICULAR.finditer(text))):
            return text
        particular = chance.choice(found)
        vague = " the usual one" if self.mode == "ambiguity" else ""
        return (text[: particular.start()].rstrip() + vague + text[particular.end() :]).strip()
