"""Model calls that are no part of the task."""

import re

from faultkeep.core.conversation import Conversation

_TITLE = re.compile(r"\b(generat\w+|write|create)\b.{0,60}\btitle\b.{0,60}\b(conversation|session|chat|thread)\b", re.I)


def is_auxiliary(conversation: Conversation) -> bool:
    """Whether it names the session or compacts it. Such a call comes at no fixed point, so no rule may count it."""
    opening = [] if conversation.tools else [message.text[:2000].lower() for message in conversation.messages[:2]]
    return conversation.compacts or any("title" in text and _TITLE.search(text) for text in opening)
