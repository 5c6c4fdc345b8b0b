"""Comparing texts by their words, and by what they affirm and deny."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from faultkeep.core.text import clipped

# Scripts without spaces go by the character.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|(?<!\w)-?\d+(?:[.,]\d+)*(?!\w)|\w+(?:'\w+)*|[$€£¥%✓✔✅✗✘❌]")
_CLAUSE_END = re.compile(r"[.,;:!?\n](?!\d)|\b(?:but|and|so)\b")
_IDIOMS = re.compile(r"\b(?:no (?:problem|worries)|not only|(?:don't|do not) (?:hesitate|forget|worry))\b")
_DENIALS = {"not", "no", "never", "cannot", "unable", "failed", "nothing", "none", "neither", "nor", "without"}
_FILLERS = {"a", "an", "the", "to", "be", "been", "being", "is", "are", "was", "were", "has", "have", "had"}
_FILLERS |= {"yet", "able", "get", "any", "your", "i", "we", "it", "successfully", "actually", "fully"}
_CONTEXT = 4


@lru_cache(maxsize=4096)
def words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_folded(text)))


@lru_cache(maxsize=4096)
def stances(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """The stems that an English text affirms, and those that it denies: `book`, in "could not be booked"."""
    # By distance from a denial: the first word after it, the second, and all others.
    first, second, others = set[str](), set[str](), set[str]()
    for clause in _CLAUSE_END.split(_IDIOMS.sub("", _folded(text))):
        reach: list[set[str]] = []
        for word in words(clause):
            if word in _DENIALS or word.endswith("n't"):
                reach = [second, first]
            elif word not in _FILLERS:
                (reach.pop() if reach else others).add(re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word))
    return frozenset(others - first), frozenset(first | (second - others))


def similarity(one: str, other: str) -> float:
    first, second = set(words(one)), set(words(other))
    return len(first & second) / max(len(first | second), 1)


def excerpts(before: str, after: str) -> tuple[str, str]:
    """Two texts, from just before the first place where they differ."""
    old, new = before.split(), after.split()
    changes = (code for code in SequenceMatcher(None, old, new).get_opcodes() if code[0] != "equal")
    _, old_start, _, new_start, _ = next(changes, ("", 0, 0, 0, 0))

    def cut(parts: list[str], start: int) -> str:
        start = max(start - _CONTEXT, 0)
        return ("…" if start else "") + clipped(" ".join(parts[start:]), 160)

    return cut(old, old_start), cut(new, new_start)


def _folded(text: str) -> str:
    return text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
