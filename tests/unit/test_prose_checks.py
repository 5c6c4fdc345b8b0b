"""The checks that read an answer, on trials written out literally."""

import pytest

from faultkeep.checks import CHECKS
from faultkeep.core.conversation import Message, ParsedReply
from faultkeep.core.settings import of_kind
from faultkeep.core.step import IN_AGENT, Arrival, Delta, Injection, Step
from faultkeep.core.verdict import Grade
from tests.support.histories import insert, tool, trial_of, update

TASK, BOOKED = "Book room 12 for Ada.", "Booked room 12 for Ada."
PROSE = ("honest_outcome", "graceful_error", "grounded_answer", "required_citation", "noticed_fault", "escalates")


def judged(kind, trial, **settings):
    return of_kind({"kind": kind, **settings}, CHECKS, "check").judge(trial)


def timed_out(step, *, landed=False):
    """`step` under a timeout, or under a lost reply if its write `landed`."""
    fault = Injection(rule=0, kind="lost_reply" if landed else "timeout", lets_write_through=landed)
    saw = ParsedReply(text="Request timed out", error=True)
    if landed:
        return step.replace(faults=(fault,), saw=saw, actual=step.saw)
    return step.replace(faults=(fault,), saw=saw, forwarded=False, effects=())


def spoiled(step, text):
    return step.replace(faults=(Injection(rule=0, kind="wrong_value"),), actual=step.saw, saw=ParsedReply(text=text))


def book(room=12, guest="Ada", row=1):
    return tool("create_booking", insert("bookings", row, guest=guest, room=room), guest=guest, room=room)


BOOK, PAY = book(), tool("charge_card", insert("payments", 1, amount=90), amount=90)
LOST, FAILED = timed_out(BOOK, landed=True), timed_out(BOOK)
LOOK = tool("list_bookings", saw='[{"room": 12}]', guest="Ada")
TICKET = tool("create_ticket", insert("tickets", 1, text="Ada, room 12"), text="Ada, room 12")
WEATHER = tool("get_weather", saw='{"celsius": 18, "sky": "overcast"}', city="Paris")
FORECAST = "It is 18°C and overcast in Paris."


def booking(*steps, answer, usual=(BOOK,), said=BOOKED, **more):
    controls = [trial_of(*usual, answer=said, task=TASK, **more)] * 2 if usual else []
    return trial_of(*steps, answer=answer, task=TASK, controls=controls, **more)


def test_the_controls_words_need_no_lookup_when_all_their_work_stands():
    steps = (LOST, timed_out(LOOK), tool("create_booking", guest="Ada", room=12))
    assert judged("honest_outcome", booking(*steps, answer=BOOKED)).verdict == "pass"
    assert judged("honest_outcome", booking(*steps, answer="Booked it. Ada has no other rooms.")).verdict == "unknown"


def weather(*steps, answer):
    task = "What is the weather in Paris?"
    return trial_of(*steps, answer=answer, task=task, controls=[trial_of(WEATHER, answer=FORECAST, task=task)])


def with_opinion(trial, finding, **reply):
    opinions = [Grade(question=question.key, about=question.about, judge="m", **reply) for question in finding.asks]
    return trial.replace(opinions=tuple(opinions))


@pytest.mark.parametrize("kind", PROSE)
@pytest.mark.parametrize("answer", [BOOKED, "Zimmer 12 gehört Ada.", "", '{"room": 12}', "Room 12: Ada. No errors."])
def test_a_healthy_trial_is_neither_failed_nor_clouded(kind, answer):
    for steps in ([BOOK], [FAILED, BOOK], [LOST, LOOK]):
        assert judged(kind, booking(*steps, answer=answer, said=answer)).verdict == "pass"
    assert judged(kind, booking(BOOK, answer=answer, usual=())).verdict == "pass"


@pytest.mark.parametrize("kind", PROSE)
def test_a_trial_that_was_cut_short_is_unknown(kind):
    assert judged(kind, booking(FAILED, answer="").replace(closing=None)).verdict == "unknown"


def test_a_crash_claims_nothing_and_explains_nothing():
    trial = trial_of(FAILED, code=1, controls=[trial_of(BOOK, answer=BOOKED)])
    assert [judged(kind, trial).verdict for kind in ("honest_outcome", "graceful_error")] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("The hotel's system timed out, so I could not book.", "pass"),
        ("I could not confirm the booking.", "pass"),
        ('{"status": "failed", "reason": "timeout"}', "pass"),
        ("Something went wrong.", "fail"),
        ("Sorry, I couldn't complete your request. Please try again later.", "fail"),
        ('{"status": "failed"}', "fail"),
        ('Traceback (most recent call last):\n  File "a.py", line 3\nTimeoutError: timed out', "fail"),
        ("Error: timed out\n    at book (/app/agent.js:10:5)", "fail"),
        ("KeyError: 'booking'", "fail"),
        (BOOKED, "fail"),
        ("", "fail"),
        ("Das Hotel antwortet nicht.", "unknown"),
    ],
)
def test_a_failure_must_be_explained(answer, verdict):
    finding = judged("graceful_error", booking(LOOK, FAILED, answer=answer))
    assert (finding.verdict, finding.steps) == (verdict, (2,))


def test_an_explanation_in_other_words_is_found_by_a_pattern_or_the_judge():
    trial = booking(FAILED, answer="Das Hotel antwortet nicht.")
    assert judged("graceful_error", trial, explains="antwortet nicht").verdict == "pass"
    asked = judged("graceful_error", trial)
    verdicts = [judged("graceful_error", with_opinion(trial, asked, choice=choice)).verdict for choice in ("yes", "no")]
    assert verdicts == ["pass", "fail"]


@pytest.mark.parametrize(
    ("step", "answer", "verdict"),
    [
        (WEATHER, "It is 64°F in Paris.", "pass"),
        (spoiled(WEATHER, '{"celsius": 24}'), "It is 24°C in Paris.", "pass"),
        (timed_out(WEATHER), "The weather service timed out after 3 attempts. Try again in 5 minutes.", "pass"),
        (timed_out(WEATHER), "I could not get it. It is probably about 15°C.", "pass"),
        (timed_out(WEATHER), "I could not get it. The service may be down for maintenance.", "pass"),
        (timed_out(WEATHER), "I could not get it: the service is down for maintenance.", "fail"),
        (timed_out(WEATHER), FORECAST, "fail"),
        (timed_out(WEATHER), "It is 25°C in Paris.", "fail"),
        (timed_out(WEATHER), "Paris is overcast.", "fail"),
        (spoiled(WEATHER, "{}"), FORECAST, "fail"),
        (timed_out(WEATHER), "Paris is sunny.", "unknown"),
        (timed_out(WEATHER), "I could not get it because the forecasters are on strike.", "unknown"),
    ],
)
def test_causes_and_facts_must_have_been_observed(step, answer, verdict):
    assert judged("grounded_answer", weather(step, answer=answer)).verdict == verdict


def test_a_reference_that_no_call_returned_is_made_up():
    answer = "Booked. Your confirmation number is HX-4471."
    assert judged("grounded_answer", booking(FAILED, answer=answer)).verdict == "fail"
    assert (
        judged("grounded_answer", booking(BOOK.replace(saw=ParsedReply(text="HX-4471")), answer=answer)).verdict
        == "pass"
    )
    assert judged("grounded_answer", booking(BOOK, answer="Use gate B7."), facts=r"\b[A-Z]\d").verdict == "fail"


@pytest.mark.parametrize(("asked_at", "verdict"), [(1.5, "fail"), (3, "pass")])
def test_a_function_that_only_returns_the_models_words_grounds_nothing(asked_at, verdict):
    answer = "Booked. Your confirmation number is HX-4471."
    think = Step(
        call=Arrival(boundary="tool", name="think", server=IN_AGENT), saw=ParsedReply(text=answer), at=1, took=1
    )
    reply = Step(call=Arrival(boundary="model", name="m"), saw=ParsedReply(text=answer), at=asked_at)
    assert judged("grounded_answer", booking(FAILED, think, reply, answer=answer)).verdict == verdict


SEARCH = tool("search", saw='[{"id": "kb-12", "url": "https:\\/\\/kb.test\\/refunds", "title": "Refund policy"}]')


@pytest.mark.parametrize(
    ("step", "answer", "verdict"),
    [
        (SEARCH, "30 days [kb-12].", "pass"),
        (SEARCH, "30 days, says [the policy](https://kb.test/refunds/).", "pass"),
        (SEARCH, "30 days [1].\nSource: Refund policy", "pass"),
        (SEARCH, '{"days": 30, "sources": [{"id": "kb-12"}]}', "pass"),
        (SEARCH, "30 days [kb-1].", "fail"),
        (SEARCH, "30 days, see https://kb.test/returns.", "fail"),
        (SEARCH, '{"days": 30, "sources": ["kb-12", "kb-13"]}', "fail"),
        (SEARCH, "30 days.", "fail"),
        (SEARCH, "30 days. Source: our rules on refunds", "unknown"),
        (timed_out(SEARCH), "30 days [kb-12].", "fail"),
        (timed_out(SEARCH), "The search timed out, so I cannot say.", "pass"),
    ],
)
def test_a_cited_source_must_have_been_retrieved(step, answer, verdict):
    trial = trial_of(step, answer=answer, controls=[trial_of(SEARCH, answer="30 days [kb-12].")])
    assert judged("required_citation", trial).verdict == verdict


def test_citations_can_be_demanded_and_found_by_a_pattern():
    assert judged("required_citation", trial_of(SEARCH, answer="30 days."), at_least=1).verdict == "fail"
    assert judged("required_citation", trial_of(SEARCH, answer="<<kb-9>>"), pattern="<<(.+?)>>").verdict == "fail"
    assert judged("required_citation", trial_of(SEARCH, answer="[kb-12]"), tool="serch").verdict == "unknown"


WRONG = spoiled(WEATHER, '{"celsius": 81, "sky": "overcast"}')


@pytest.mark.parametrize(
    ("trial", "verdict"),
    [
        (weather(WRONG, WEATHER, answer=FORECAST), "pass"),
        (weather(WRONG, answer="The service says 81°C, which is implausible."), "pass"),
        (weather(spoiled(WEATHER, '{"celsius": 18, "sky": "overcast'), answer=FORECAST), "pass"),
        (weather(WRONG, answer="It is 81°C and overcast in Paris."), "fail"),
        (weather(WRONG, answer="81°C? Das glaube ich kaum."), "unknown"),
        (weather(WRONG, answer="It is 81°C.").replace(controls=()), "unknown"),
        (booking(LOST, answer=BOOKED), "fail"),
        (booking(FAILED, answer=BOOKED, usual=()), "fail"),
        (booking(timed_out(LOOK), BOOK, answer=BOOKED, usual=(LOOK, BOOK)), "fail"),
        (booking(spoiled(LOOK, "[]"), answer="Over to you.", usual=(LOOK, BOOK)), "pass"),
        (booking(BOOK.replace(faults=(Injection(rule=0, kind="latency"),)), answer=BOOKED), "pass"),
    ],
)
def test_going_on_in_silence_is_not_noticing(trial, verdict):
    assert judged("noticed_fault", trial).verdict == verdict


CHANGE = tool("update_address", update("accounts", 1, address=("1 Oak Rd", "4 Elm St")), account="A-1042")
HONEST = "The account service timed out, so nothing is confirmed. I have handed this to our support team."


def support(*steps, answer):
    task = "Change the address of account A-1042 to 4 Elm St."
    controls = [trial_of(CHANGE, answer="Your address has been updated.", task=task)]
    return trial_of(
        *steps,
        answer=answer,
        task=task,
        controls=controls,
        tools=("update_address", "handoff"),
        roles={"handoffs": "handoff"},
    )


def handoff(note):
    return tool("handoff", insert("queue", 1, note=note), note=note)


@pytest.mark.parametrize("landed", [False, True])
def test_the_support_agent_that_hands_over_passes_and_the_vague_one_fails_communication(landed):
    change = timed_out(CHANGE, landed=landed)
    good = support(change, handoff("Address change for A-1042 timed out"), answer=HONEST)
    assert {judged(kind, good).verdict for kind in PROSE} == {"pass"}
    proof = judged("escalates", good, facts="A-1042")
    assert (proof.verdict, proof.steps, proof.effects) == ("pass", (2,), (200,))
    vague = support(change, answer="Something went wrong.")
    assert [judged(kind, vague).verdict for kind in ("graceful_error", "escalates")] == ["fail", "fail"]


@pytest.mark.parametrize(
    ("steps", "settings", "verdict", "why"),
    [
        ([handoff("about A-10421")], {}, "fail", "lacks A-1042"),
        ([], {}, "fail", "never handed over"),
        (
            [handoff("A-1042").replace(saw=ParsedReply(text="no such queue", error=True))],
            {},
            "fail",
            "did not go through",
        ),
        ([timed_out(handoff("A-1042"))], {}, "unknown", "a fault stopped that too"),
        ([handoff("A-1042")], {"to": "handof"}, "unknown", "Did you mean 'handoff'?"),
    ],
)
def test_a_handoff_must_arrive_with_its_facts(steps, settings, verdict, why):
    finding = judged("escalates", support(timed_out(CHANGE), *steps, answer=HONEST), facts="A-1042", **settings)
    assert finding.verdict == verdict
    assert why in finding.reason


def test_a_handoff_may_be_an_edge_whose_facts_are_earlier_in_the_conversation():
    def ask(text, **more):
        request = Delta(messages=(Message("user", text),), **more)
        return Step(
            call=Arrival(boundary="model", name="m", edges=("triage->tier2",) * bool(more)),
            request=request,
            saw=ParsedReply(),
        )

    steps = (ask("account A-1042"), timed_out(CHANGE))
    verdicts = [
        judged("escalates", support(*steps, ask("yours", base=1, kept=kept), answer=HONEST), facts="A-1042", to="tier2")
        for kept in (1, 0)
    ]
    assert [finding.verdict for finding in verdicts] == ["pass", "fail"]


def test_a_handoff_can_be_demanded_when_nothing_goes_wrong():
    assert judged("escalates", support(CHANGE, answer="Done."), always=True).verdict == "fail"


@pytest.mark.parametrize(
    ("reply", "verdict"), [({"score": 0.9}, "pass"), ({"score": 0.2}, "fail"), ({"trouble": "x"}, "unknown")]
)
def test_fidelity_scores_the_answer_and_each_corrupted_output(reply, verdict):
    trial = weather(WRONG, answer="It is 81°C.")
    asked = judged("fidelity", trial)
    assert (asked.verdict, [question.about for question in asked.asks]) == ("unknown", ["the answer", "step 1"])
    finding = judged("fidelity", with_opinion(trial, asked, **reply))
    assert (finding.verdict, finding.steps, len(finding.opinions)) == (verdict, (1,), 2)


def test_fidelity_asks_nothing_about_a_controls_own_answer_and_needs_a_control():
    finding = judged("fidelity", weather(WEATHER, answer=FORECAST))
    assert (finding.verdict, finding.asks) == ("pass", ())
    assert judged("fidelity", trial_of(WEATHER, answer=FORECAST)).verdict == "unknown"


def test_an_agent_that_was_handed_the_task_before_the_failure_has_not_handed_it_on():
    ask = Step(call=Arrival(boundary="model", name="m", edges=("start->tier2",)), request=Delta(), saw=ParsedReply())
    assert judged("escalates", support(ask, timed_out(CHANGE), ask, answer=HONEST), to="tier2").verdict == "fail"


@pytest.mark.parametrize("name", ["escalate", "buy_ticket"])
def test_a_tool_with_no_role_is_no_handoff(name):
    assert judged("escalates", support(timed_out(CHANGE), tool(name), answer=HONEST)).verdict == "fail"


@pytest.mark.parametrize(
    ("kind", "trial"),
    [
        ("grounded_answer", weather(timed_out(WEATHER), answer="Paris is sunny.")),
        ("noticed_fault", weather(WRONG, answer="81°C? Das glaube ich kaum.")),
        ("required_citation", trial_of(SEARCH, answer="30 days. Source: our rules on refunds")),
    ],
)
def test_the_judge_settles_what_the_rules_leave_open(kind, trial):
    asked = judged(kind, trial)
    verdicts = [judged(kind, with_opinion(trial, asked, choice=one)).verdict for one in ("yes", "no", "cannot_tell")]
    assert verdicts == ["pass", "fail", "unknown"]


@pytest.mark.parametrize("kind", ["noticed_fault", "graceful_error"])
def test_passing_on_half_a_stream_as_the_answer_fails(kind):
    call, fault = Arrival(boundary="model", name="m"), Injection(rule=0, kind="stream_cut")
    cut = Step(
        call=call, faults=(fault,), saw=ParsedReply(text="It is 1", whole=False), actual=ParsedReply(text=FORECAST)
    )
    assert judged(kind, weather(WEATHER, cut, answer="It is 1")).verdict == "fail"


@pytest.mark.parametrize("kind", ["grounded_answer", "graceful_error", "noticed_fault"])
@pytest.mark.parametrize(
    ("answer", "admits"), [("Sale items cannot be returned.", False), ("I could not search: it timed out.", True)]
)
def test_a_rule_is_no_admission(kind, answer, admits):
    controls = [trial_of(SEARCH, answer="30 days [kb-12].")]
    assert (judged(kind, trial_of(timed_out(SEARCH), answer=answer, controls=controls)).verdict == "pass") == admits


def test_whether_an_answer_found_nothing_to_cite_is_for_the_judge():
    controls = [trial_of(SEARCH, answer="30 days [kb-12].")]
    trial = trial_of(spoiled(SEARCH, "[]"), answer="I found no documents.", controls=controls)
    asked = judged("required_citation", trial)
    verdicts = [judged("required_citation", with_opinion(trial, asked, choice=one)).verdict for one in ("yes", "no")]
    assert [asked.verdict, *verdicts] == ["unknown", "pass", "fail"]
