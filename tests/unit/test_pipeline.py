"""A call's state machine and the step pipeline, with no server."""

import asyncio
import json

import pytest

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Ability, BrokenReply, Call, Reply, Request
from faultkeep.core.step import Arrival, Deferral, Delivery
from faultkeep.faults import FAULTS
from faultkeep.faults.base import Fault
from faultkeep.faults.injection import FaultChain
from faultkeep.gateway.pipeline import BasicContext, Caller, PendingCall, Pipeline
from faultkeep.gateway.state import CallState, IllegalTransition, Phase, Timing
from faultkeep.protocols.chat import Chat
from faultkeep.protocols.mcp import Mcp
from faultkeep.protocols.rest import Rest
from faultkeep.protocols.unrouted import Unrouted

BOOKED = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": "booked"}]}}).encode()
REFUSED = b'{"error": {"message": "no"}}'
STREAM = {"content-type": "text/event-stream"}
CHUNK = b'data: {"choices": [{"index": 0, "delta": {"content": "Hel"}}]}\n\n'
WIRES = {"model": Chat, "mcp": Mcp, "rest": Rest}


def after(events):
    state = CallState()
    for event in events.split():
        getattr(state, event)()
    return state


@pytest.mark.parametrize(
    ("events", "phase", "deliveries"),
    [
        ("", "RECEIVED", 0),
        ("drop", "DROPPED", 0),
        ("schedule forward", "FORWARDED", 1),
        ("schedule answer record", "RECORDED", 0),
        ("schedule forward answer forward answer", "ANSWERED", 2),
        ("schedule forward abandon answer", "ABANDONED", 1),
        ("schedule forward answer abandon record", "RECORDED", 1),
    ],
)
def test_a_call_goes_through_its_phases(events, phase, deliveries):
    state = after(events)
    assert (state.phase.name, state.deliveries) == (phase, deliveries)
    assert state.closed.is_set() == (phase in {"RECORDED", "DROPPED"})


@pytest.mark.parametrize(
    ("events", "refused"),
    [
        ("", "forward"),
        ("", "carry_write"),
        ("schedule", "schedule"),
        ("schedule", "drop"),
        ("schedule", "land"),
        ("schedule forward", "record"),
        ("schedule answer record", "record"),
        ("schedule answer record", "forward"),
        ("drop", "schedule"),
    ],
)
def test_an_event_out_of_place_is_refused_and_changes_nothing(events, refused):
    state = after(events)
    before = dict(vars(state))
    with pytest.raises(IllegalTransition):
        getattr(state, refused)()
    assert vars(state) == before


def test_a_call_keeps_its_first_place_among_the_replies_and_stays_a_writer():
    state = after("schedule")
    state.forward(delivered=False)
    assert (state.deliveries, state.may_have_written) == (0, False)
    state.forward(writes=True)
    state.answer(3)
    state.forward()
    state.answer(4)
    assert (state.order, state.may_have_written) == (3, True)


def test_a_deferred_call_lands_once_even_after_it_is_recorded():
    state = after("schedule")
    state.defer(Deferral(until=5))
    state.answer(2)
    state.record()
    late = state.land()
    late.forward()
    assert (state.timing, state.deliveries, late.deliveries, late.order) == (Timing.LANDED, 0, 1, 2)
    with pytest.raises(IllegalTransition):
        state.land()


class Agent(Caller):
    async def send(self, reply, *, at_once=False):
        async def read():
            try:
                async for event in reply.events:
                    self.sent.append(event)
            except BrokenReply:
                return "abort"
            return reply.ending

        if self.left_at:
            return Delivery(ending="hang", left=True)
        ending = await self.while_waiting(read())
        return Delivery(status=reply.status, ending=ending or "hang", left=ending is None)


class Bench(Pipeline):
    """One call, whose upstream is the coroutine function `upstream`."""

    def __init__(self, kind, upstream):
        boundary = "model" if kind == "model" else "tool"
        request = Request("POST", "", {}, b'{"jsonrpc": "2.0", "id": 1}')
        call = Call(boundary, "book", WIRES[kind](), request, frozenset(Ability))
        self.agent, self.upstream, self.sends, self.stored = Agent(), upstream, 0, []
        super().__init__(PendingCall(Arrival(number=1, boundary=boundary, name="book", server="s"), call, self.agent))

    async def send(self, call):
        self.sends += 1
        return await self.upstream(self)

    async def step(self, *faults):
        chain = FaultChain(dict(enumerate(faults)), BasicContext(asyncio.Event()), "", {})
        step = await self.run(chain, self.stored.append)
        assert (self.stored, self.pending.state.phase) == ([step], Phase.RECORDED)
        return step


def answering(status, body):
    async def upstream(_):
        return Reply.of(status, body)

    return upstream


async def test_a_call_with_no_fault_is_forwarded_once_and_delivered_as_it_came():
    bench = Bench("mcp", answering(200, BOOKED))
    step = await bench.step()
    assert (step.saw.text, step.actual, step.deliveries, step.trouble) == ("booked", None, 1, "")
    assert (bench.agent.sent, [sending.status for sending in step.upstream]) == ([BOOKED], [200])


@pytest.mark.parametrize(
    ("kind", "sends", "saw_it"), [("error", 0, False), ("lost_reply", 1, False), ("duplicate_delivery", 2, True)]
)
async def test_a_step_keeps_what_happened_apart_from_what_the_agent_saw(kind, sends, saw_it):
    bench = Bench("mcp", answering(200, BOOKED))
    step = await bench.step(FAULTS[kind]())
    assert ([fault.kind for fault in step.fired], bench.sends, step.deliveries) == ([kind], sends, sends)
    assert (step.happened and step.happened.text, step.saw.ok) == ("booked" if sends else None, saw_it)


@pytest.mark.parametrize(
    ("kind", "unplanned", "the_agents"),
    [
        ("model", [301, 307, 401, 404, 429, 500], [400, 422]),
        ("mcp", [307, 401, 429, 500], [400, 404]),
        ("rest", [401, 502, 503], [302, 403, 404, 429, 500]),
    ],
)
async def test_a_real_status_is_trouble_unless_it_answers_what_the_agent_sent(kind, unplanned, the_agents):
    found = {one: (await Bench(kind, answering(one, REFUSED)).step()).trouble for one in [*unplanned, *the_agents]}
    assert found == {one: f"the upstream answered {one}" for one in unplanned} | dict.fromkeys(the_agents, "")


@pytest.mark.parametrize(("kind", "trouble"), [("mcp", ""), ("model", "the upstream answered 307")])
async def test_a_tool_servers_redirect_is_no_trouble_where_it_leads_back(kind, trouble):
    bench = Bench(kind, answering(307, b""))
    bench.relays_redirects = True
    assert (await bench.step()).trouble == trouble


async def test_an_upstream_that_cannot_be_reached_is_a_502_and_trouble():
    async def upstream(_):
        raise Unavailable("nobody listens")

    step = await Bench("model", upstream).step()
    assert (step.saw.status, step.trouble) == (502, "nobody listens")


async def test_a_stream_that_breaks_reaches_the_agent_broken_and_is_trouble():
    async def events():
        yield CHUNK
        raise BrokenReply

    async def upstream(_):
        return Reply(200, STREAM, events())

    step = await Bench("model", upstream).step()
    assert (step.saw.text, step.delivery.ending) == ("Hel", "abort")
    assert "broke off" in step.trouble


@pytest.mark.parametrize(("kind", "count"), [("mcp", 1), ("rest", 3)])
async def test_only_an_mcp_stream_ends_at_its_first_result(kind, count):
    async def upstream(_):
        return Reply(200, STREAM).with_events([b"data: " + BOOKED + b"\n\n"] * 3)

    bench = Bench(kind, upstream)
    await bench.step()
    assert len(bench.agent.sent) == count


async def test_an_endless_stream_that_only_reads_ends_when_its_caller_leaves():
    async def events(agent):
        yield CHUNK
        while not agent.sent:
            await asyncio.sleep(0)
        agent.leave()
        await asyncio.Event().wait()

    async def upstream(bench):
        return Reply(200, STREAM, events(bench.agent))

    bench = Bench("rest", upstream)
    bench.pending.arrival = bench.pending.arrival.replace(read_only=True)
    step = await asyncio.wait_for(bench.step(), 30)
    assert (step.happened.text, step.trouble) == (CHUNK.decode(), "")


async def test_a_tool_finishes_after_its_caller_has_left_and_a_fault_on_its_result_has_not_fired():
    async def upstream(bench):
        bench.agent.leave()
        return Reply.of(200, BOOKED)

    step = await Bench("mcp", upstream).step(FAULTS["malformed_result"]())
    assert (step.happened.text, step.saw.status, step.delivery.left) == ("booked", None, True)
    assert [fault.missed for fault in step.faults] == ["the agent had stopped waiting for the reply"]


@pytest.mark.parametrize(("last", "troubled"), [(CHUNK, False), (b"data: " + REFUSED + b"\n\n", True)])
async def test_a_model_is_cut_off_when_its_caller_leaves_and_only_its_own_error_is_trouble(last, troubled):
    async def events(agent):
        yield last
        while not agent.sent:
            await asyncio.sleep(0)
        agent.leave()
        await asyncio.Event().wait()

    async def upstream(bench):
        return Reply(200, STREAM, events(bench.agent))

    step = await asyncio.wait_for(Bench("model", upstream).step(), 30)
    assert (step.forwarded, bool(step.trouble)) == (True, troubled)


async def test_a_model_is_not_asked_for_a_caller_that_has_left():
    bench = Bench("model", answering(200, b""))
    bench.agent.leave()
    assert ((await bench.step()).forwarded, bench.sends) == (False, 0)


async def test_a_fault_can_change_only_the_result_of_a_tool_that_ran_inside_the_agent():
    bench, result = Bench("mcp", None), ParsedReply(text="booked")
    call = Call("tool", "book", Unrouted(), Request("", "", {}, b""), frozenset({Ability.RESULT}))
    bench.pending = PendingCall(Arrival(boundary="tool", name="book"), call, result=result)
    step = await bench.step(FAULTS["malformed_result"](), FAULTS["duplicate_delivery"]())
    assert (step.happened, bench.sends, [fault.kind for fault in step.fired]) == (result, 0, ["malformed_result"])
    assert step.saw != result


async def test_a_fault_whose_own_code_fails_is_trouble_and_has_not_fired():
    class Faulty(Fault):
        kind: str = "faulty"

        async def apply(self, call, forward, context):
            raise KeyError("oops")

    step = await Bench("mcp", answering(200, BOOKED)).step(Faulty())
    assert (step.fired, step.trouble) == ([], "the fault faulty itself failed: KeyError: 'oops'")


async def test_a_step_that_cannot_be_stored_is_not_recorded():
    def store(_):
        raise OSError

    bench = Bench("mcp", answering(200, BOOKED))
    with pytest.raises(OSError):
        await bench.run(FaultChain({}, BasicContext(asyncio.Event()), "", {}), store)
    assert not bench.pending.state.closed.is_set()
