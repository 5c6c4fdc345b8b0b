"""The spans of a closed trial or run, made from its record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from faultkeep.core.conversation import Message, ParsedReply
from faultkeep.core.data import JsonObject, as_text
from faultkeep.core.evidence import Epoch, Evidence
from faultkeep.core.step import Effect, Injection, Step
from faultkeep.core.verdict import CheckResult, Judgement
from faultkeep.payloads.runs import Conclusion, RunInput
from faultkeep.payloads.trials import TrialInput
from faultkeep.protocols import protocols, telemetry_name
from faultkeep.stats import usage
from faultkeep.stats.layers import agent_checks, resilience
from faultkeep.telemetry import schema
from faultkeep.telemetry.schema import ERROR, NAMESPACE, Event, Span, Trace, namespaced, span_name


@dataclass(frozen=True)
class ClosedTrial:
    input: TrialInput
    evidence: Evidence
    abandoned: Sequence[Evidence]
    epochs: Sequence[Epoch]
    judgement: Judgement
    ended: float

    @property
    def scenario(self) -> str:
        return self.input.scenario.name if self.input.scenario else ""

    def steps(self) -> Iterator[tuple[Step, bool]]:
        """Each step that was carried out, once, and whether it was abandoned after a crash."""
        seen = set()
        for attempt in (self.evidence, *self.abandoned):
            for step in attempt.steps:
                if (step.number, step.began) not in seen:
                    seen.add((step.number, step.began))
                    yield step, attempt is not self.evidence


@dataclass(frozen=True)
class ClosedRun:
    input: RunInput
    conclusion: Conclusion
    started: float
    ended: float
    score: float | None


def run_span(run: ClosedRun) -> Span:
    trace, ruling, name = Trace.of(run.input.submission), run.conclusion.ruling, run.input.outline.name
    totals = run.conclusion.progress.totals
    decided = 0 if run.input.outline.search else totals["passed"] + totals["failed"]
    attributes = {
        **trace.tags("faultkeep"),
        **namespaced(experiment=name, verdict=ruling.verdict, score=run.score),
        **namespaced(pass_rate=totals["passed"] / decided if decided else None),
        **namespaced("trials", **totals),
        ERROR: "fail" if ruling.verdict == "fail" else None,
    }
    return Span(trace.span(), 0, f"run {name}", run.started, run.ended, attributes)


def trial_spans(trial: ClosedTrial, *, content: bool) -> Iterator[Span]:
    trace, label = Trace.of(trial.input.submission), trial.input.slot.label
    evidence, judgement, closing = trial.evidence, trial.judgement, trial.evidence.closing
    score = resilience([agent_checks(judgement.checks)])
    attributes = {
        **trace.tags("faultkeep", label),
        **namespaced(experiment=trial.input.name, scenario=trial.scenario, control=evidence.control),
        **namespaced(verdict=judgement.verdict, exposed=judgement.exposed, score=score),
        **namespaced(tokens=usage.tokens(evidence), latency=usage.latency(evidence)),
        **namespaced(epochs=[epoch.mode for epoch in trial.epochs]),
        **(namespaced(task=evidence.task, answer=evidence.answer) if content else {}),
        ERROR: "fail" if judgement.verdict == "fail" else None,
    }
    events = [
        *_effects(closing.effects if closing else (), trial.ended, content),
        *(_check(check, trial.ended, content) for check in judgement.checks),
    ]
    name = "control" if evidence.control else f"trial {trial.scenario}".strip()
    yield Span(trace.span(label), trace.span(), name, evidence.started, trial.ended, attributes, events)
    timed = {step.number: step for step in evidence.steps if not step.call.unrouted}
    for step, abandoned in trial.steps():
        start, end = _times(step, {} if abandoned else timed)
        own = trace.span(label, step.number, step.began)
        tags = trace.tags("faultkeep", label) | namespaced(step=step.number)
        about = call_attributes(step, content=content)
        name = span_name(about) if schema.OPERATION in about else step.call.boundary
        attributes = tags | about | _step_attributes(step) | namespaced(abandoned=abandoned)
        attributes |= _content_attributes(step) if content else {}
        events = [*(_fault(fault, start, content) for fault in step.faults), *_effects(step.effects, end, content)]
        yield Span(own, trace.span(label), name, start, end, attributes, events, "server")
        for index, sent in enumerate(() if step.replayed else step.upstream):
            # Only the last one's reply is kept.
            failure = _failure(step.happened) if step.happened and index == len(step.upstream) - 1 else None
            attributes = tags | namespaced(server=step.call.server or step.call.name)
            attributes |= {schema.STATUS: sent.status, ERROR: failure}
            place = trace.span(label, step.number, step.began, index)
            yield Span(place, own, "upstream", sent.began, sent.began + sent.lasted, attributes, kind="client")


def _times(step: Step, timed: Mapping[int, Step]) -> tuple[float, float]:
    """A tool that shows only in the conversation ran at some time between the `timed` steps on either side of it."""
    if step.call.unrouted and timed:
        before = next((timed[number] for number in range(step.number, 0, -1) if number in timed), None)
        after = next((timed[number] for number in range(step.number, max(timed) + 1) if number in timed), None)
        end = (after or step).began
        return min(before.began + before.lasted, end) if before else end, end
    return step.began, step.began + step.lasted


def call_attributes(step: Step, *, content: bool = False) -> JsonObject:
    """What kind of call a step was, and how it failed for the agent."""
    call, about = step.call, {ERROR: _failure(step.saw), **namespaced(boundary=step.call.boundary)}
    if call.boundary == "model":
        protocol = protocols().get(step.wire)
        provider = telemetry_name(protocol.providers[0].name) if protocol else step.wire
        return about | {schema.OPERATION: schema.CHAT, schema.PROVIDER: provider, schema.MODEL: usage.model_of(step)}
    if call.boundary == "tool":
        # A REST call with no name of the user's goes by its method and path, and a path may hold arguments.
        name = call.name.partition(" ")[0] if step.wire == "rest" and not content else call.name
        return about | {schema.OPERATION: schema.TOOL, schema.TOOL_NAME: name}
    return about


def _failure(outcome: ParsedReply) -> str | None:
    if outcome.ok:
        return None
    if outcome.status is None:
        return "no_reply"
    return str(outcome.status) if outcome.status >= 400 else "error_reply" if outcome.error else "broken_reply"


def _step_attributes(step: Step) -> JsonObject:
    read, written = usage.token_split(step)
    model = {
        schema.INPUT_TOKENS: read,
        schema.OUTPUT_TOKENS: written,
        "gen_ai.response.id": step.saw.id,
        "gen_ai.response.time_to_first_chunk": step.first_event,
    }
    return {
        **(model if step.call.boundary == "model" else {}),
        schema.STATUS: step.delivery.status,
        **namespaced(server=step.call.server, edges=step.call.edges, forwarded=step.forwarded, replayed=step.replayed),
        **namespaced(latency=step.took, faults=[fault.kind for fault in step.fired]),
    }


def _content_attributes(step: Step) -> JsonObject:
    if step.call.boundary != "model":
        return {"gen_ai.tool.call.arguments": as_text(step.call.arguments), "gen_ai.tool.call.result": step.saw.text}
    reply = _message(Message("assistant", step.saw.text, step.saw.calls))
    reason = "error" if not step.saw.ok else "tool_call" if step.saw.calls else "stop"
    reply["finish_reason"] = {"length": "length", "filtered": "content_filter"}.get(step.saw.stop, reason)
    return {
        "gen_ai.input.messages": as_text([*map(_message, step.request.messages if step.request else ())]),
        "gen_ai.output.messages": as_text([reply]),
    }


def _message(message: Message) -> JsonObject:
    if message.role == "tool":
        parts = [{"type": "tool_call_response", "id": message.call_id, "response": message.text}]
    else:
        parts = [{"type": "text", "content": message.text}] if message.text else []
    parts += [{"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments} for c in message.calls]
    return {"role": message.role, "parts": parts}


def _fault(fault: Injection, time: float, content: bool) -> Event:
    missed = fault.missed if content else None
    attributes = namespaced("fault", kind=fault.kind, rule=fault.rule, fired=not fault.missed, missed=missed)
    return Event(f"{NAMESPACE}fault", time, attributes)


def _effects(effects: Iterable[Effect], time: float, content: bool) -> Iterator[Event]:
    for effect in (effect for effect in effects if not effect.ignored):
        attributes = namespaced("effect", **effect.model_dump(include={"world", "resource", "op", "actor"}))
        values = namespaced("effect", row=as_text(effect.row), values=as_text(effect.values)) if content else {}
        yield Event(f"{NAMESPACE}effect", time, attributes | values)


def _check(check: CheckResult, time: float, content: bool) -> Event:
    attributes = {
        "gen_ai.evaluation.name": check.kind,
        "gen_ai.evaluation.score.label": check.verdict,
        # A reason quotes arguments and answers.
        "gen_ai.evaluation.explanation": check.reason if content else None,
        **namespaced("check", severity=check.severity, layer=check.layer, steps=check.steps),
    }
    return Event("gen_ai.evaluation.result", time, attributes)
