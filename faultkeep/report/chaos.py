"""A run as agentic-chaos's `ChaosReport`, which AgenticLens reads too."""

from collections.abc import Iterator
from datetime import UTC, datetime

from faultkeep.core.data import JsonObject
from faultkeep.core.text import clipped
from faultkeep.evidence.records import TrialRecord
from faultkeep.report.data import ReportData
from faultkeep.report.text import escaped

# That format has four outcomes. A call that failed `errored`, and after any other fault it is `degraded`.
_OUTCOMES = {"latency": "delayed", "stream_stall": "delayed", "keep_going": "looped"}


def chaos_report(report: ReportData) -> JsonObject:
    """An event for each fault that fired. The format has no verdicts, so those are in `detail` and `faultkeep`."""
    run = report.run
    everything = [*run.controls, *run.trials]
    events = [event for record in report.records(run.trials) for event in _events(record)]
    edges = list(dict.fromkeys(edge for one in everything if one.topology for edge in one.topology.edges))
    started = _time(report.record.started)
    topology = {
        "nodes": [
            {"id": name, "name": _name(name), "type": "agent"} for name in dict.fromkeys(n for e in edges for n in e)
        ],
        "edges": [
            {"id": f"{a}->{b}", "source_id": a, "target_id": b, "timestamp": started, "message_type": "handoff"}
            for a, b in edges
        ],
    }
    return {
        "id": run.run,
        "name": _name(run.experiment),
        "start_time": started,
        "end_time": _time(report.record.ended) if report.record.ended else None,
        "chaos_events": events,
        "agent_topology": topology if edges else None,
        "aborted": bool(run.stopped),
        "abort_reason": {"reason": run.stopped} if run.stopped else None,
        "cost_usd": round(sum(one.cost or 0.0 for one in everything), 10),
        "injections": len(events),
        "faultkeep": {
            **run.model_dump(mode="json", include={"format", "verdict", "reason", "scripted_models", "isolation"}),
            "unpriced_trials": sum(one.cost is None for one in everything),
        },
    }


def _events(record: TrialRecord) -> Iterator[JsonObject]:
    judgement, scenario = record.judgement, record.input.scenario
    failed = list(dict.fromkeys(check.kind for check in judgement.checks if check.verdict == "fail"))
    ending = f"its verdict is {judgement.verdict}" + (f": {', '.join(failed)}" if failed else "")
    for step in record.evidence.steps:
        call = step.call
        edge = call.edges[0] if call.edges else None
        source, _, target = (edge or "").partition("->")
        for fault in step.fired:
            yield {
                "id": f"{record.id}/{step.number}/{fault.rule}",
                "fault_type": fault.kind,
                # With no id, AgenticLens counts the events of all trials together, by the step's name.
                "step_id": None,
                "step_name": _name(call.name if call.boundary == "tool" else call.label),
                "timestamp": _time(record.evidence.started + step.at),
                "outcome": _OUTCOMES.get(fault.kind, "degraded") if step.saw.ok else "errored",
                "message": f"{fault.kind} at step {step.number} of {record.id}; {ending}",
                "edge_id": edge,
                "from_node": source or None,
                "to_node": target or None,
                "detail": {
                    "trial": record.id,
                    "scenario": scenario.name if scenario else None,
                    "step": step.number,
                    "boundary": call.boundary,
                    "verdict": judgement.verdict,
                    "failed_checks": failed,
                },
            }


def _time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()


def _name(text: str) -> str:
    """AgenticLens prints names as Rich's markup, in which a bracket opens a tag."""
    return escaped(clipped(text, 200)).replace("[", "\\x5b")
