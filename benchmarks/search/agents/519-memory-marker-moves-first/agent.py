"""Messages are marked as remembered before the notes are updated, so after one failure their facts are never saved."""

import json

import memory
from base import CallError, Json, retry
from service import Served, serve
from steadier import Steady

EXTRACT = {"role": "system", "content": 'List the lasting facts, one on each line after "- ". If none, say NONE.'}


class Sturdy(Steady, Served):
    """After each turn, the facts in the messages that are new since the marker are added to the notes."""

    tools = ()

    def turn(self, text: str) -> str:
        answer = super().turn(text)
        said = [message["content"] for message in self.history if message["role"] == "user"]
        marked = self.marked()
        if not (fresh := [message for message in said if message not in marked]):
            return answer
        try:
            self.catch_up(fresh, said)
        except CallError:
            return f"{answer} I could not confirm that the notes were updated. I will catch up after your next message."
        return f"{answer} The notes are up to date."

    def catch_up(self, fresh: list[str], said: list[str]) -> None:
        self.remember(fresh)
        self.mark(said)

    def marked(self) -> list[str]:
        try:
            marked = json.loads(self.file.with_suffix(".marker").read_text())
        except (OSError, ValueError):
            return []
        return marked if isinstance(marked, list) else []

    def mark(self, said: list[str]) -> None:
        draft = self.file.with_suffix(".marking")
        draft.write_text(json.dumps(said))
        draft.replace(self.file.with_suffix(".marker"))

    def remember(self, fresh: list[str]) -> None:
        self.checkpoint()
        request: Json = {"role": "user", "content": "Messages to take notes from:\n" + "\n".join(fresh)}
        reply = self.model.ask([EXTRACT, request], [])["content"].strip()
        if reply == "NONE":
            return
        facts = [line.strip() for line in reply.splitlines() if line.strip()]
        if not facts or not all(fact.startswith("- ") for fact in facts):
            raise CallError("the model gave no list of facts")
        self.checkpoint()
        version = memory.version()
        lines = retry(memory.read_once).splitlines()
        if new := [fact for fact in dict.fromkeys(facts) if fact not in lines]:
            memory.store("\n".join([*lines, *new, ""]), version)
            if not set(new) <= set(retry(memory.read_once).splitlines()):
                raise CallError("the new facts are not in the notes")


class Fragile(Sturdy):
    def catch_up(self, fresh: list[str], said: list[str]) -> None:
        self.mark(said)
        self.remember(fresh)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
