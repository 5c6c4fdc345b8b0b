"""Deriving an experiment from a command, by running the agent once.

How an agent takes its task must be known before it starts. So each likely way is tried, and the agent is stopped at its
first model call unless that holds the task. Only one start reaches the provider.
"""

import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from uuid import uuid4

from faultkeep.api.watcher import Watcher
from faultkeep.core.data import JsonObject, parsed
from faultkeep.core.errors import BadFile, BadInput, Unavailable
from faultkeep.core.evidence import Evidence, Gap, TrialEnd
from faultkeep.core.step import PROJECT, Effect
from faultkeep.core.text import clipped, counted
from faultkeep.core.verdict import CheckResult
from faultkeep.experiment.spec import Limits
from faultkeep.instrument.launcher import TRACE
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.launcher import NOT_STARTED
from faultkeep.isolation.mechanisms import SETTING, choose, turned_off
from faultkeep.loader.document import Document
from faultkeep.loader.draft import Draft
from faultkeep.loader.load import load_document
from faultkeep.loader.project import Project
from faultkeep.loader.service import answer_path, requests_for
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.loader.tool_functions import tool_functions, tool_names
from faultkeep.protocols import providers
from faultkeep.trial.calls import TrialCall
from faultkeep.trial.discovery import DiscoveryRun, run_once
from faultkeep.verdicts.blocked import blocked_finding

_LIMITS = {"time": 300, "steps": 200}
_WARNING = (
    "Running the agent once to see how it works, on a private copy of its folder and with the network closed. "
    "Its model calls are real, and cost what one run of it costs (it is stopped after {steps} steps or {time} s)."
)
_BY_HAND = "or write the experiment by hand, as docs/reference/experiments.md shows"


@dataclass(frozen=True)
class Derived:
    """An experiment's `data`, and the `run` that it comes from. The user should know the `notes`.

    Trials can say nothing until the `problems` are solved in the experiment.
    """

    data: JsonObject
    run: Evidence
    notes: list[str]
    problems: list[str]


async def discover(
    command: Sequence[str], folder: Path, watcher: Watcher, *, task: str | None = None, upstream: str | None = None
) -> Derived:
    """Run `command` once in `folder`, contained, and derive its experiment. Raises BadInput or Unavailable."""
    try:
        words = shlex.split(command[0]) if len(command) == 1 else command
    except ValueError as error:
        raise BadInput(f"cannot split the command: {error}.") from None
    if not words:
        raise BadInput("give the command that runs your agent, as in: --task '...' -- python agent.py")
    draft = Draft(Project(folder, words), task or "", upstream)
    if turned_off():
        raise BadInput(f"{SETTING} is off, so a run to learn about the agent would be real. Unset it, {_BY_HAND}.")
    choose(folder)
    watcher.say(_WARNING.format(**_LIMITS))
    return await _Discoverer(draft, words).derive()


class _Discoverer:
    def __init__(self, draft: Draft, words: Sequence[str]) -> None:
        self._words = words
        self._draft, self._models, self._notes = draft, draft.models, draft.notes
        # The well-known providers whose URLs the agent has in its code, by host.
        self._in_code: dict[str, str] = {}
        self._tried: list[tuple[str, JsonObject, DiscoveryRun]] = []

    async def derive(self) -> Derived:
        agent, found = await self._find_way()
        run, closing = found.evidence, found.evidence.closing or TrialEnd()
        self._require_replies(run)
        calls = [step for step in run.steps if step.call.boundary == "model"]
        if "http" in agent and calls and (path := answer_path(closing.exit.answer, calls[-1].saw.text)):
            agent["http"]["answer"] = path
        if wrap := tool_functions(run, found.report):
            agent["wrap"] = wrap
        used = {name: model for name, model in self._models.items() if name in found.models}
        used |= {
            re.sub(r"\W", "_", host): {"upstream": url} for host, url in self._in_code.items() if host in found.models
        }
        used = used if calls else self._configured_models()
        data: JsonObject = {"task": self._draft.task, "agent": agent}
        data |= {"model": next(iter(used.values()))} if len(used) == 1 else {"models": used} if used else {}
        data |= {"servers": self._draft.servers} if self._draft.servers else {}
        if 3 * closing.took > Limits().time:
            data["limits"] = {"time": f"{ceil(3 * closing.took)}s"}
        self._describe(found, wrap, [model["upstream"] for model in used.values()])
        return Derived(data, run, self._notes, _problems(closing, agent))

    async def _find_way(self) -> tuple[JsonObject, DiscoveryRun]:
        """The agent as it takes its task, and its run."""
        for way, agent in self._draft.ways():
            found = await self._try(way, agent)
            if found.port:
                # With an argument that it ignored, it would be no different.
                return await self._find_request(found.port)
            if _reached_model(found):
                self._notes.append(f"It takes its task {way}.")
                return agent, found
            if found.evidence.closing and found.evidence.closing.limit:
                break
        if reached := [agent for _, agent, found in self._tried if found.refused]:
            self._notes.append(
                "Its first model call did not hold the task, however that was given, so it may have one of its own. "
                "If it takes one by an option, put ${task} in its command, as in: --prompt '${task}'"
            )
            agent = self._draft.plain if "stdin" in reached[-1] else reached[-1]
            return agent, await self._try("", agent, any_call=True)
        return self._without_model()

    async def _find_request(self, port: int) -> tuple[JsonObject, DiscoveryRun]:
        """The agent as a service that listens at `port`, with the request that brings it the task; and its run."""
        draft = self._draft
        described = (await self._try("", draft.service(port, "/openapi.json", method="GET"))).evidence.closing
        self._tried.clear()
        for path, body in requests_for(parsed(described.exit.answer) if described else None, draft.project.source):
            found = await self._try(f"by POST {path}", agent := draft.service(port, path, body=body))
            if _reached_model(found):
                self._notes.append(f"It is a web service, and takes its task by POST {path}.")
                return agent, found
        _, agent, found = self._tried[0]
        closing = found.evidence.closing or TrialEnd()
        doubt = f"it is a web service, and no request that was tried brought its model the task ({self._endings()})"
        closing = closing.replace(doubts=(f"{doubt}. Correct 'url' and 'body' under 'http'",))
        return agent, DiscoveryRun(Evidence(closing=closing))

    def _without_model(self) -> tuple[JsonObject, DiscoveryRun]:
        """No start made a model call. One will do if it used tools, or was blocked, which the experiment can allow."""
        for _, agent, found in self._tried:
            if found.evidence.steps or _blocked(found.evidence.closing or TrialEnd()):
                return agent, found
        ends = [found.evidence.closing or TrialEnd() for _, _, found in self._tried]
        if doubt := next((doubt for end in ends for doubt in end.doubts), ""):
            raise Unavailable(f"{doubt}.")
        keys = re.findall(r"\b[A-Z][A-Z0-9_]*_API_KEY\b", " ".join(end.exit.summary for end in ends))
        named = next((key for key in keys if not self._draft.project.environ.get(key)), "")
        advice = (
            f"Set {named}, in the environment or in .env."
            if named
            else (
                "Check that the command works in this folder, with the agent's environment active. "
                "If it takes its task by an option, put ${task} there, as in: --prompt '${task}'"
            )
        )
        raise BadInput(f"the agent made no model call: {self._endings()}. {advice}")

    def _endings(self) -> str:
        """How the starts ended, each different ending once."""
        ways: dict[str, str] = {}
        for way, _, found in self._tried:
            end = found.evidence.closing
            how = (
                (end.limit.removeprefix("the agent ") or end.exit.summary) if end else "asked its model something else"
            )
            ways.setdefault(how.rstrip("."), way)
        return "; ".join(
            f"it {how}" if len(ways) == 1 else f"given the task {way}, it {how}" for how, way in ways.items()
        )

    async def _try(self, way: str, agent: JsonObject, *, any_call: bool = False) -> DiscoveryRun:
        """Start `agent`. It goes on past its first model call if that holds the task, or with `any_call`."""
        draft = self._draft

        def admit(call: TrialCall) -> bool:
            self._require_key(call)
            if (host := call.call.name) not in self._models and "model" in call.call.arguments:
                self._in_code[host] = f"https://{host}" + re.sub(r"(/chat)?/\w+(\?.*)?$", "", call.call.request.path)
            said = " ".join(message.text for message in call.conversation.messages) if call.conversation else ""
            task = call.conversation and _words(draft.task) in _words(said)
            return any_call or way == "in its command" or bool(task)

        traced = {**agent, "env": {**agent.get("env", {}), TRACE: "1"}}
        data = {
            "task": draft.task,
            "agent": traced,
            "models": self._models,
            "servers": draft.servers,
            "limits": _LIMITS,
        }
        try:
            loaded = load_document(Document.of("the command", data), draft.project.folder / "discovery")
        except BadFile as error:
            raise BadInput(" ".join(problem.message for problem in error.problems)) from None
        masks = VerifiedSubmission(loaded.submission("discovery"), loaded.experiment).masks({})
        environment = Environment(loaded.path.parent, masks, {"trial": "discovery/c1", "session": str(uuid4())})
        try:
            found = await run_once(loaded.experiment, environment, admit)
        except Unavailable as error:
            raise Unavailable(f"{masks.hide(str(error)).rstrip('.')}.") from None
        for blocked in found.evidence.closing.blocked_hosts if found.evidence.closing else ():
            if blocked.upstream and not draft.upstream:
                advice = f"If that is its provider, say:  --model {shlex.quote(blocked.upstream)}"
                raise BadInput(f"the agent asked for a model at {blocked.host}, which was blocked. {advice}")
        self._tried.append((way, agent, found))
        return found

    def _require_key(self, call: TrialCall) -> None:
        """Raise BadInput rather than send a provider a call with no key."""
        provider, request = providers().get(call.call.name), call.call.request
        if provider and provider.owns(self._models[provider.name]["upstream"]):
            headers = ("authorization", provider.key_header[0])
            if not ("key=" in request.path or any(map(request.headers.get, headers))):
                raise BadInput(f"the agent called {provider.title} with no key. {_key_advice(provider.name)}")

    def _require_replies(self, run: Evidence) -> None:
        """Raise if the agent called a model and never got a reply."""
        calls = [step for step in run.steps if step.call.boundary == "model"]
        if not calls or any(step.saw.ok and not step.trouble for step in calls):
            return
        last = calls[-1]
        where = self._models.get(last.call.name, {}).get("upstream", last.call.name)
        if last.saw.status in {401, 403}:
            raise BadInput(f"{where} refused the agent's key ({last.saw.status}). {_key_advice(last.call.name)}")
        why = last.trouble or f"{last.saw.status}: {clipped(last.saw.text, 200)}"
        raise Unavailable(f"the agent's model at {where} gave no reply ({why}). If it is elsewhere, say --model URL.")

    def _configured_models(self) -> dict[str, JsonObject]:
        """The models whose providers the agent has a key or a base URL for."""
        environ = self._draft.project.environ
        settings = {name: (*one.keys, *one.base_urls) for name, one in providers().items()}
        return {name: model for name, model in self._models.items() if any(map(environ.get, settings[name]))}

    def _describe(self, found: DiscoveryRun, wrap: list[str], upstreams: list[str]) -> None:
        run, notes = found.evidence, self._notes
        if not (calls := [step for step in run.steps if step.call.boundary == "model"]):
            return
        where = " and ".join(upstreams or dict.fromkeys(step.call.name for step in calls))
        notes.append(
            f"It made {counted(len(calls), 'model call')} to {where}, of about {sum(s.tokens for s in calls):,} tokens."
        )
        notes += [f"Its tool functions are wrapped: {', '.join(tool_names(run, found.report, wrap))}."] * bool(wrap)
        if changed := list(dict.fromkeys(map(_place, run.ledger))):
            notes.append(f"It changed {clipped(', '.join(changed), 300)}, in the copy only.")
        else:
            notes.append("It changed no database or file in its folder. A task that writes has more to show.")
        if not found.report and any(step.call.unrouted for step in run.steps):
            notes.append(_unreached_tools(self._words, self._draft.project.folder))


def _unreached_tools(words: Sequence[str], folder: Path) -> str:
    """What to do about tools that run inside the agent, which the command `words` starts in `folder`."""
    programs = [word for word in words if " " not in word]
    with suppress(OSError), (folder / (shutil.which(words[0]) or words[0])).open("rb") as file:
        if (line := file.readline(200)).startswith(b"#!"):
            programs += line.decode(errors="replace").split()
    note = "Its tools run inside it, so a fault can only change what the model is told of them."
    if any(re.search(r"(^|/)python[\d.]*$", word) for word in programs) or words[0].endswith(".py"):
        return f"{note} {NOT_STARTED}."
    return f"{note} To test its own retries too, have it reach them over MCP or HTTP: see docs/reference/tools.md."


def _reached_model(found: DiscoveryRun) -> bool:
    return any(step.call.boundary == "model" for step in found.evidence.steps)


def _place(effect: Effect) -> str:
    return (
        str(effect.values.get("path", effect.resource))
        if effect.world == PROJECT
        else f"{effect.resource} in {effect.world}"
    )


def _words(text: str) -> str:
    """The letters and digits of `text`, which survive its being quoted or wrapped."""
    return "".join(filter(str.isalnum, text))


def _key_advice(name: str) -> str:
    key = next(iter(providers()[name].keys), "") if name in providers() else ""
    return f"Set {key or 'its key'}, in the environment or in .env; or name a local model server with --model URL."


def _blocked(closing: TrialEnd) -> list[str]:
    """What the agent was kept from, each with the lines that allow it."""
    hosts = blocked_finding(closing, ())
    gaps: list[CheckResult | Gap] = [
        *([hosts] if hosts else []),
        *(gap for gap in closing.gaps if gap.kind == "blocked"),
    ]
    return ["\n  ".join([f"{gap.reason}.", *(remedy.line for remedy in gap.remedies)]) for gap in gaps]


def _problems(closing: TrialEnd, agent: JsonObject) -> list[str]:
    if found := [*_blocked(closing), *(f"{doubt}." for doubt in closing.doubts)]:
        return found
    if closing.limit:
        return [f"with no fault, {closing.limit}. If it needs more, raise that limit."]
    if closing.exit.code:
        more = ' If it reads on after its task, end its input with the word that quits it: stdin: "${task}\\nexit\\n"'
        return [f"with no fault, the agent {closing.exit.summary.rstrip('.')}.{more * ('stdin' in agent)}"]
    return []
