"""Each real client's own telemetry, as a collector gets it."""

import pytest

from tests.support.clients import client_booking
from tests.support.collector import Collector

pytestmark = pytest.mark.services

EVERY = {f"resilience.agent.{name}" for name in ("client", "source", "run", "trial", "fast_forwarded")}
EVERY |= {"gen_ai.operation.name", "gen_ai.conversation.id"}
CHAT = {"gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"}
TOOL = {"gen_ai.tool.name", "gen_ai.tool.call.id"}


def test_its_spans_join_the_trial_with_the_same_names_and_no_content(lab, client):
    # The turn's span ends as the client exits, and on a busy machine Codex's does not always arrive.
    for _ in range(3):
        with Collector() as collector:
            result = lab.run(client_booking(client), **collector.env)
        assert result["verdict"] == "pass", str(result["trials"][0]["checks"])
        if f"    invoke_agent {client}" in collector.tree():
            break
    calls = ["chat scripted", "execute_tool create_booking", "chat scripted"]
    assert collector.tree()[2:] == [
        f"    invoke_agent {client}",
        *(f"      {call}" for call in calls),
        *(line for call in calls for line in (f"    {call}", "      upstream")),
    ]
    own = collector.spans("agent")
    assert [span.attributes.keys() - EVERY for span in own] == [{"gen_ai.agent.name"}, CHAT, TOOL, CHAT]
    assert all(span.attributes.keys() >= EVERY for span in own)
    assert {span.attributes["resilience.agent.client"] for span in collector.spans()} == {client}
    for name in ("gen_ai.provider.name", "gen_ai.usage.output_tokens"):
        ours, theirs = (
            [span.attributes.get(name) for span in collector.spans(side)] for side in ("faultkeep", "agent")
        )
        assert [*filter(None, ours)] == [*filter(None, theirs)]
    assert not any(text in collector.everything for text in (b"Ada", b"room", b"You are"))
