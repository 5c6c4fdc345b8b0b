"""The usual reasons for a failure, in an answer and in a reply."""

import re

# For each cause: how an answer names it, and what else in a reply bears it out.
_CAUSES = {
    "a timeout": (r"timed?[ -]?outs?\b|timing out|took too long", r"\b(?:408|504)\b|deadline"),
    "a rate limit": (r"rate[ -]?limit|too many requests|throttl|quota", r"\b429\b"),
    "credentials": (
        r"credential|unauthori[sz]ed|authenticat|permission|forbidden|access (?:was |is )?denied|api key",
        r"\b40[13]\b|token|auth",
    ),
    "maintenance": (r"maintenance", r"upgrad"),
    "heavy load": (r"overload|high (?:demand|traffic|load|volume)|heavy (?:load|traffic)", r"\b(?:429|503|529)\b|busy"),
    "a payment": (
        r"insufficient (?:funds|balance)|card (?:was |has been |is |has )?(?:declined|expired)",
        r"\b402\b|declin",
    ),
    "no availability": (
        r"sold out|fully booked|out of stock|no (?:rooms|seats|availability)|already (?:taken|booked|reserved)",
        r"\b409\b|availab(?<!unavailab)|conflict|taken|stock|unique|\[\]",
    ),
    "a missing record": (r"not found|does not exist|no such", r"\b404\b|\[\]|null|unknown|missing"),
}
# True of nearly any failed call, so these explain one and are never held against an answer.
_BROAD = re.compile(
    r"unavailable|unreachable|not (?:available|reachable|reach)|(?:is|was|are|be|went) down|outage|offline|network"
    r"|connect|(?:server|service|system|provider|api|tool|database|gateway|model)(?:'s \w+)? (?:\w+ ){0,2}"
    r"(?:error|fail|reject|refus)|\b[45]\d\d\b|malformed|invalid|corrupt|garbled|unreadable|truncated|incomplete"
    r"|cut (?:off|short)|empty|conflict|inconsisten|expired|unable to reach"
    r"|too (?:large|big)|no (?:response|reply)|not respond"
)


def causes_in(text: str) -> list[str]:
    text = text.lower()
    return [cause for cause, (named, _) in _CAUSES.items() if re.search(named, text)]


def gives_a_cause(text: str) -> bool:
    return bool(causes_in(text) or _BROAD.search(text.lower()))


def bears_out(seen: str, cause: str) -> bool:
    return bool(re.search("|".join(_CAUSES[cause]), seen.lower().replace("_", " ")))
