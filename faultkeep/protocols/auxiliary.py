"""Model calls that are no part of the task."""

import re

from faultkeep.core.conversation import Conversation

_TITLE = re.compile(r"\b(generat\w+|write|create)\b.{0,60}\btitle\b.{0,60}\b(conversation|session|chat|thread)\b", re.I)


def is_auxiliary(conversation: Conversation) -> bool:
    """Clients ask a model to name the session. That call comes at no fixed point, so no rule may count it."""
    opening = [] if conversation.tools else [message.text[:2000].lower() for message in conversation.messages[:2]]
    return any("title" in text and _TITLE.search(text) for text in opening)
