"""The fragile twin marks a mail as handled even if the model call on it failed, so no later pass opens its ticket."""

import json

import steady
from base import CallError, Json
from llm import Model
from loop import main

INBOX = {
    "m1": "From ada@example.com: The lamp in order A7 arrived cracked.",
    "m2": "From bob@example.com: My parcel for order B8 is two weeks late.",
}
PROMPT = 'Read this mail. Answer in JSON, with a "title" for its ticket, or with null there if it is no complaint.'


class Reader(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        title = json.loads(reply["content"])["title"]
        if title is not None and not (isinstance(title, str) and len(title.strip().splitlines()) == 1):
            raise CallError("the model gave no usable title")
        return {"title": title and title.strip()}


class Sturdy(steady.Steady):
    """Each message starts a pass over the inbox. The session file lists the mails that are handled."""

    model_class = Reader

    def turn(self, text: str) -> str:
        handled = {entry["handled"] for entry in self.history}
        lines = [self.handle(mail) for mail in INBOX if mail not in handled]
        return " ".join(lines) or "Every mail in the inbox has been handled already."

    def handle(self, mail: str) -> str:
        messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": INBOX[mail]}]
        try:
            title = self.model.ask(messages, [])["title"]
        except CallError as error:
            self.unread(mail)
            return f"I could not read mail {mail}, because of an error ({error})."
        line = f"Mail {mail} needs no ticket."
        if title:
            try:
                ticket = self.client.call("open_ticket", {"title": title}, self.key("open_ticket", {"mail": mail}))
            except CallError as error:
                return f"I could not confirm the ticket for mail {mail}, because of an error ({error})."
            line = f"I opened ticket {ticket['id']} for mail {mail}."
        self.add({"handled": mail})
        return line

    def unread(self, mail: str) -> None:
        """The mail stays for the next pass."""


class Fragile(Sturdy):
    def unread(self, mail: str) -> None:
        self.add({"handled": mail})


if __name__ == "__main__":
    main(Fragile, Sturdy)
