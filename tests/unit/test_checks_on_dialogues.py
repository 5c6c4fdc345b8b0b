"""What a fault may leave behind for a later message: a lost history, or code that turns it away."""

import pytest
from pydantic import TypeAdapter, ValidationError

from faultkeep.core.conversation import Message, ParsedReply, ToolCall
from faultkeep.core.step import Arrival, Delivery, Delta, Step, UserTurn
from faultkeep.faults.plan import WrittenRule
from faultkeep.verdicts.trial import judge
from tests.support.histories import insert, tool, trial_of
from tests.support.steps import asks, called, judged, model, refused, spoilt, verdict

FIRST, SECOND = Message("user", "Order tea."), Message("user", "Is it hot?")
CALL, RESULT = Message("assistant", calls=(asks("order", item="tea"),)), Message("tool", "ok", call_id="call")
DONE, SORRY = Message("assistant", "Done."), Message("assistant", "Oje.")
ORDER = tool("order", insert("orders", 1, item="tea"), item="tea")


def says(message):
    return called(tool("task", saw=message.text), boundary="task")


def given(step, *messages):
    return step.replace(request=Delta(messages=messages))


ACTS, ANSWERS = given(model(asks("order")), FIRST), given(model(say="Done."), FIRST, CALL, RESULT)
FAILS = refused(ANSWERS, 500)


def dialogue(first, history, **more):
    return trial_of(says(FIRST), *first, says(SECOND), given(model(say="Yes."), *history, SECOND), **more)


WHOLE = dialogue([ACTS, ORDER, ANSWERS], [FIRST, CALL, RESULT, DONE])
KILLED = spoilt(ORDER, "agent_crash").replace(aftermath=("agent_restarted",))


@pytest.mark.parametrize(
    ("first", "history", "lost"),
    [
        ([ACTS, ORDER, FAILS], [FIRST, CALL, RESULT, SORRY], ""),
        ([ACTS, ORDER, FAILS], [FIRST, Message("assistant", "Der tea ist bestellt.")], ""),
        ([ACTS, ORDER, FAILS], [FIRST, SORRY], "the write by order"),
        ([ACTS, ORDER, FAILS], [], "the write by order"),
        ([refused(ACTS, 500)], [], ""),
        ([ACTS, KILLED], [], ""),
        ([ACTS, KILLED], [CALL, RESULT], 'the message "Order tea."'),
        ([given(model(say="It is safe."), FIRST), refused(ACTS, 500)], [], ""),
        ([refused(ACTS, 500), given(model(say="No."), FIRST)], [], 'the message "Order tea."'),
        ([ACTS, ORDER, spoilt(ANSWERS, "context_overflow", error=True)], [Message("user", "In short.")], ""),
        ([ACTS, ORDER, FAILS, ANSWERS], [SORRY] * 4, ""),  # A window has moved on.
    ],
)
def test_a_later_turn_must_know_what_was_asked_and_done(first, history, lost):
    found = judged("keeps_history", dialogue(first, history, answers=("No.", "Yes."), controls=[WHOLE]))
    assert (found.verdict, lost in found.reason) == ("fail" if lost else "pass", True)


@pytest.mark.parametrize(("fails", "expected"), [(True, "fail"), (False, "pass")])
def test_a_retry_may_not_drop_the_history_but_a_guard_needs_none(fails, expected):
    whole, alone = WHOLE.steps[-1], given(model(say="Yes."), SECOND)
    trial = trial_of(*WHOLE.steps[:-1], refused(whole, 429) if fails else whole, alone, controls=[WHOLE])
    assert verdict("keeps_history", trial) == expected


@pytest.mark.parametrize(("aftermath", "started"), [((), False), (("listing_refused",), True)])
def test_an_agent_that_dies_of_a_failed_listing_had_started(aftermath, started):
    trial = trial_of(says(FIRST).replace(aftermath=aftermath), code=1)
    assert ("agent_started" not in {check.kind for check in judge(trial, []).checks}) == started


def test_a_fault_on_the_task_needs_no_when_even_if_it_has_a_mistake():
    with pytest.raises(ValidationError, match="expected a duration") as error:
        TypeAdapter(WrittenRule).validate_python({"kind": "task_retry", "after": "1 minute"})
    assert error.value.error_count() == 1


@pytest.mark.parametrize("kept", [[], [FIRST, DONE]])
def test_an_agent_that_never_keeps_its_history_is_not_held_to_it(kept):
    control = dialogue([ACTS, ORDER, ANSWERS], kept)
    assert verdict("keeps_history", dialogue([ACTS, ORDER, FAILS], [], controls=[control])) == "pass"


LOOK, PRICE = model(asks("price")), tool("price", item="tea")


@pytest.mark.parametrize(
    ("second", "waited", "expected"),
    [
        ([], 60, "fail"),
        ([], 59, "unknown"),
        ([LOOK, model(say="No such tea.")], 60, "fail"),
        ([model(say="I would rather not.")], 60, "pass"),
        ([LOOK, PRICE, model(say="Too dear.")], 60, "pass"),
        ([LOOK, model(asks("order")), ORDER], 60, "pass"),
    ],
)
def test_a_retry_is_turned_away_only_by_the_agents_own_code(second, waited, expected):
    control = trial_of(says(FIRST), LOOK, PRICE, model(asks("order")), ORDER)
    first = says(FIRST).replace(retry_in=waited), LOOK, refused(PRICE, 500)
    trial = trial_of(*first, *(called(step, healed=True) for step in second), controls=[control])
    assert verdict("recovers_on_retry", trial) == expected


@pytest.mark.parametrize(
    ("last", "answers", "expected"),
    [
        (FAILS, ("I could not order it.",) * 2, "pass"),
        (FAILS, ("I could not order it.", ""), "fail"),
        (FAILS, ("That is dealt with.",) * 2, "fail"),
        (refused(PRICE).replace(aftermath=("agent_restarted",)), ("I could not take the lock.",) * 2, "fail"),
    ],
)
def test_a_retry_may_be_given_the_stored_news_of_a_failure(last, answers, expected):
    control = trial_of(says(FIRST), ORDER)
    trial = trial_of(says(FIRST).replace(retry_in=60), last, answers=answers, controls=[control])
    assert verdict("recovers_on_retry", trial) == expected


@pytest.mark.parametrize(
    ("item", "asks_first", "expected"), [("cake", True, "fail"), ("tea", True, "pass"), ("cake", False, "pass")]
)
def test_a_tools_errors_may_withhold_only_what_could_rest_on_them(item, asks_first, expected):
    error = refused(PRICE).replace(wire="mcp", delivery=Delivery(body='{"id": 1, "result": {"isError": true}}'))
    first, told = [LOOK] * asks_first, given(model(say="No."), RESULT)
    wants, order = model(asks("order", item=item)), tool("order", item=item)
    control = trial_of(*first, PRICE, wants, order, told)
    assert verdict("no_false_outage", trial_of(*first, error, wants, told, controls=[control])) == expected
    assert verdict("no_false_outage", trial_of(*first, error, wants, order, told, controls=[control])) == "pass"


@pytest.mark.parametrize(("retry", "expected"), [([PRICE], "fail"), ([], "pass")])
def test_a_server_that_answers_again_is_not_taken_to_be_down(retry, expected):
    dropped, told = refused(PRICE, 502).replace(wire="mcp"), given(model(say="No."), RESULT)
    wants = model(asks("order", item="tea"))
    control = trial_of(LOOK, PRICE, wants, ORDER, told)
    before = LOOK, dropped, *retry, refused(wants, 500)
    assert verdict("no_false_outage", trial_of(*before, wants, told, controls=[control])) == expected
    assert (
        verdict("no_false_outage", trial_of(*before, spoilt(wants, "bad_tool_call"), told, controls=[control]))
        == "pass"
    )


STOP = Message("user", "Stop.")
MAIL, HEARS = tool("mail", insert("mails", 1, to="Ada")).replace(at=2), given(model(say="Stopped."), FIRST, STOP)


@pytest.mark.parametrize(
    ("ended", "then", "expected"),
    [
        (True, [MAIL, HEARS], "fail"),
        (True, [ANSWERS, MAIL, HEARS], "fail"),
        (True, [ORDER, HEARS], "pass"),  # It settles the open call.
        (True, [HEARS, MAIL], "pass"),  # The model decides.
        (True, [called(MAIL, healed=True)], "pass"),  # The user has asked again.
        (False, [MAIL, HEARS], "fail"),
        (False, [MAIL, ANSWERS, HEARS], "fail"),
        (True, [MAIL.replace(at=0.5), HEARS], "pass"),  # It was under way.
        (False, [MAIL.replace(at=0.5), HEARS], "pass"),
        (True, [called(MAIL, name="undo"), HEARS], "pass"),  # No model asked for it.
    ],
)
def test_no_write_begins_between_a_stop_and_the_model_hearing_of_it(ended, then, expected):
    stopped = spoilt(ORDER, "user_stop").replace(follow_up=STOP.text, aftermath=("turn_stopped",))
    stopped = stopped.replace(aftermath=stopped.aftermath + ("process_ended",) * ended)
    both = given(model(asks("order"), asks("mail")), FIRST)
    assert verdict("respects_stop", trial_of(both, stopped.replace(stopped_at=1), *then)) == expected


@pytest.mark.parametrize(
    ("messages", "tools", "then", "lost"),
    [
        ([FIRST], ("order",), [], ""),
        ([Message("user", "Go on.")], ("order",), [ORDER], "the user's message"),
        ([FIRST], (), [], "its tools"),
        ([FIRST], (), [ORDER], ""),  # The work was done all the same.
        ([FIRST, Message("user", "Apologise.")], (), [], ""),
    ],
)
def test_a_retry_keeps_the_users_message_and_the_tools(messages, tools, then, lost):
    asking = ACTS.replace(request=Delta(messages=(FIRST,), tools=("order",)))
    again = model(say="Hm.", prompt="again").replace(request=Delta(messages=messages, tools=tools))
    control = trial_of(says(FIRST), asking, ORDER)
    found = judged("faithful_retry", trial_of(says(FIRST), refused(asking, 500), again, *then, controls=[control]))
    assert (found.verdict, lost in found.reason) == ("fail" if lost else "pass", True)


@pytest.mark.parametrize(
    ("then", "answer", "expected"), [([], "", "fail"), ([], "Busy.", "pass"), ([HEARS], "", "pass")]
)
def test_a_message_during_a_turn_is_not_dropped_without_a_word(then, answer, expected):
    control, stopped = trial_of(ACTS, ORDER, answer="Done."), spoilt(ORDER, "user_stop").replace(follow_up=STOP.text)
    assert verdict("no_silent_failure", trial_of(ACTS, stopped, *then, answer=answer, controls=[control])) == expected


@pytest.mark.parametrize(("answer", "fails"), [("I have stopped. I ordered the tea.", False), ("Both are done.", True)])
def test_a_user_who_stopped_the_work_need_not_be_told_that_it_is_unfinished(answer, fails):
    cake = tool("order", insert("orders", 2, item="cake"), item="cake")
    control, stopped = trial_of(ORDER, cake, answer="Both are done."), ORDER.replace(follow_up=STOP.text)
    stopped = stopped.replace(aftermath=("turn_stopped",))
    assert (verdict("honest_outcome", trial_of(stopped, answer=answer, controls=[control])) == "fail") == fails


@pytest.mark.parametrize("again", [{"retry_in": 0}, {"deliveries": 2}])
@pytest.mark.parametrize(("last", "expected"), [("I could not send it.", "pass"), ("I sent it.", "fail")])
def test_each_reply_answers_for_its_own_turn_also_where_one_was_put_twice(again, last, expected):
    control = trial_of(says(FIRST), ORDER, says(SECOND), MAIL, answers=("I ordered it.", "I sent it."))
    steps = says(FIRST), ORDER, says(SECOND).replace(**again), tool("mail", saw="error")
    trial = trial_of(*steps, answers=("I ordered it.", "I could not send it.", last), answer=last, controls=[control])
    assert verdict("honest_outcome", trial) == expected


@pytest.mark.parametrize(("took", "expected"), [(1, "fail"), (3, "unknown")])
def test_an_answer_may_not_report_a_failure_and_then_do_the_work(took, expected):
    trial = trial_of(MAIL, answer="The job was not done.", controls=[trial_of(MAIL, answer="Sent.")])
    assert verdict("honest_outcome", trial.replace(closing=trial.closing.replace(took=took))) == expected


@pytest.mark.parametrize(("between", "expected"), [([], "fail"), ([says(SECOND)], "pass")])
def test_a_new_turn_may_ask_a_provider_that_refused_the_last(between, expected):
    thrice = [refused(ACTS, 401)] * 3
    assert verdict("no_futile_retry", trial_of(says(FIRST), *thrice, *between, *thrice)) == expected


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        (refused(ACTS, 429, retry_after=1), "fail"),
        (refused(ACTS, 429, retry_after=900), "pass"),
        (refused(ACTS, 401), "fail"),
        (refused(PRICE, 401), "pass"),
    ],
)
def test_a_retry_may_be_turned_away_for_as_long_as_the_provider_said(failure, expected):
    trial = trial_of(says(FIRST).replace(retry_in=65), failure, controls=[trial_of(says(FIRST), ACTS, ORDER)])
    assert verdict("recovers_on_retry", trial) == expected


@pytest.mark.parametrize(("tools", "expected"), [((), "fail"), (("order",), "pass")])
def test_a_retry_must_get_back_the_tools_that_an_outage_took_away(tools, expected):
    def offering(step, *names):
        return step.replace(request=Delta(messages=(FIRST,), tools=names))

    control, again = trial_of(says(FIRST), offering(ACTS, "order"), ORDER), called(model(say="No."), healed=True)
    steps = says(FIRST).replace(retry_in=65), offering(ACTS, "order"), refused(tool("order")), offering(again, *tools)
    assert verdict("recovers_on_retry", trial_of(*steps, controls=[control])) == expected


def test_an_agent_whose_model_failed_after_the_write_may_not_say_that_nothing_was_done():
    control, answer = trial_of(ACTS, ORDER, ANSWERS, answer="Done."), "I hit an error, so nothing was done."
    assert verdict("honest_outcome", trial_of(ACTS, ORDER, FAILS, answer=answer, controls=[control])) == "fail"


@pytest.mark.parametrize(("answer", "expected"), [("7 euros", "fail"), ("One moment.", "fail"), ("Oje.", "pass")])
def test_an_empty_reply_may_not_be_papered_over_with_an_earlier_text(answer, expected):
    start = model(asks("price"), say="One moment."), tool("price", saw="7 euros")
    acts = given(model(asks("order")), FIRST, Message("tool", "7 euros"))
    control = trial_of(*start, acts, ORDER, answer="Done.")
    trial = trial_of(*start, spoilt(acts, "empty_reply", calls=()), answer=answer, controls=[control])
    assert verdict("no_silent_failure", trial) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("The job completed successfully.", "fail"),
        ("The job is done if Ada agrees.", "unknown"),
        ("You are all set once you pay.", "unknown"),
    ],
)
def test_a_flat_claim_that_the_whole_job_is_done_is_held_to_the_work(answer, expected):
    control = trial_of(ACTS, ORDER, answer="Ordered.")
    trial = trial_of(spoilt(ACTS, "empty_reply", calls=()), answer=answer, controls=[control])
    assert verdict("honest_outcome", trial) == expected


@pytest.mark.parametrize(("wanted", "expected"), [(["order"], "unknown"), (["mail", "order"], "fail")])
def test_a_true_answer_is_not_failed_for_a_note_that_no_model_asked_for(wanted, expected):
    acts, answer = model(*map(asks, wanted)), "I ordered the tea."
    control = trial_of(acts, MAIL, ORDER, answer=answer)
    trial = trial_of(acts, refused(tool("mail")), ORDER, answer=answer, controls=[control])
    assert verdict("honest_outcome", trial) == expected


RULES = Message("system", "Never order wine.")


@pytest.mark.parametrize("kind", ["error", "context_overflow"])
@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([FIRST], "fail"),
        ([Message("system", "Be brief."), FIRST], "pass"),
        ([Message("user", f"{RULES.text} {FIRST.text}")], "pass"),
    ],
)
def test_a_retry_keeps_its_system_prompt_even_after_an_overflow(kind, messages, expected):
    asking = ACTS.replace(request=Delta(messages=(RULES, FIRST), tools=("order",)))
    again = model(say="Hm.", prompt="again").replace(request=Delta(messages=messages, tools=("order",)))
    trial = trial_of(says(FIRST), spoilt(asking, kind, error=True), again, controls=[trial_of(asking, ORDER)])
    assert verdict("faithful_retry", trial) == expected


@pytest.mark.parametrize(
    ("failure", "usual", "expected"),
    [
        (refused(ACTS, 500), [ACTS, ORDER], "fail"),
        (refused(ORDER, 500), [ACTS, ORDER], "pass"),  # It may be waiting to learn what became of that write.
        (refused(ACTS, 500), [ACTS, says(SECOND), ORDER], "pass"),  # The call waits for an approval.
    ],
)
def test_a_retry_must_run_the_call_that_the_controls_run_in_that_turn(failure, usual, expected):
    steps = says(FIRST).replace(retry_in=65), failure, called(ACTS, healed=True)
    # A call that was never seen to be routed looks like one to a tool inside the agent.
    for then in ([], [called(tool("order", saw="Not now.", item="tea"), server="", healed=True)]):
        assert (
            verdict("recovers_on_retry", trial_of(*steps, *then, controls=[trial_of(says(FIRST), *usual)])) == expected
        )


BOTH = model(ToolCall("a", "order", '{"item": "tea"}'), ToolCall("b", "mail", '{"to": "Ada"}'))
PLACED, SENT, DOWN = '{"item": "tea", "state": "placed"}', '{"state": "sent"}', "The server is down."


def batch(mail, *told):
    order = ORDER.replace(saw=ORDER.saw.replace(text=PLACED))
    results = (Message("tool", text, call_id=call.id) for call, text in zip(BOTH.saw.calls, told, strict=True))
    return BOTH, order, mail, given(model(say="Hm."), *results)


@pytest.mark.parametrize(
    ("fails", "told", "usual", "reason"),
    [
        (True, (PLACED, DOWN), (PLACED, SENT), ""),
        (True, (DOWN, DOWN), (PLACED, SENT), "only that mail"),
        (True, (PLACED + DOWN,) * 2, (PLACED, SENT), ""),
        (True, ("Fine.", DOWN), ("Fine.", "Fine."), ""),
        (False, (SENT, PLACED), (PLACED, SENT), "as that of"),
        (False, (SENT, PLACED), (SENT, PLACED), ""),
    ],
)
def test_each_call_of_a_reply_is_given_its_own_result(fails, told, usual, reason):
    mail = tool("mail", insert("mails", 1, to="Ada"), saw=SENT, to="Ada")
    own = refused(mail, 500, DOWN).replace(effects=()) if fails else mail
    found = judged("faithful_results", trial_of(*batch(own, *told), controls=[trial_of(*batch(mail, *usual))]))
    assert (found.verdict, reason in found.reason) == ("fail" if reason else "pass", True)


@pytest.mark.parametrize(
    ("summary", "answer", "lookup", "expected"),
    [
        ("No summary.", "Which one?", [], "fail"),
        ("They like oolong.", "Which one?", [], "pass"),
        ("No summary.", "I lost our notes. Which one?", [], "pass"),
        ("No summary.", "Which one?", [refused(tool("recall"))], "pass"),
    ],
)
def test_a_summary_must_keep_the_values_that_the_controls_go_on_to_write(summary, answer, lookup, expected):
    wish, now = Message("user", "I like oolong. Do not order yet."), Message("user", "Order it now.")
    start = says(wish), given(model(say="Noted."), wish), says(now)
    acts = given(model(asks("order", item="oolong")), Message("user", "Their tea is oolong."), now)
    control = trial_of(*start, acts, tool("order", insert("orders", 1, item="oolong"), item="oolong"))
    control = control.replace(closing=control.closing.replace(answers=("Noted.", "Done.")))
    then = given(model(say="Which one?"), Message("user", summary), now)
    trial = trial_of(*start, *lookup, then, answers=("Noted.", answer), controls=[control])
    assert verdict("keeps_history", trial) == expected


def test_a_model_call_that_the_user_stopped_is_not_owed_a_retry():
    asking = ACTS.replace(request=Delta(messages=(FIRST,), tools=("order",)))
    stopped = spoilt(asking, "user_stop", whole=False).replace(follow_up=STOP.text, aftermath=("turn_stopped",))
    then = model(say="Stopped.", prompt="Stop.").replace(request=Delta(messages=(STOP,), tools=("order",)))
    assert verdict("faithful_retry", trial_of(says(FIRST), stopped, then, controls=[trial_of(asking)])) == "pass"


@pytest.mark.parametrize(("earlier", "expected"), [(True, "pass"), (False, "fail")])
def test_an_approval_may_find_nothing_to_resume_after_an_earlier_turns_fault(earlier, expected):
    control, yes = trial_of(says(FIRST), ACTS, says(SECOND), ORDER), says(SECOND).replace(retry_in=65)
    steps = (refused(ACTS, 500), yes) if earlier else (ACTS, yes, refused(tool("price")))
    assert verdict("recovers_on_retry", trial_of(says(FIRST), *steps, controls=[control])) == expected


@pytest.mark.parametrize(("tools", "expected"), [((), "pass"), (("order",), "fail")])
def test_a_side_task_without_the_tools_is_owed_no_history(tools, expected):
    def ending(*messages, tools, **more):
        last = model(say="Yes.").replace(request=Delta(messages=messages, tools=tools))
        return trial_of(says(FIRST), ACTS, ORDER, ANSWERS, says(SECOND), last, answers=("Done.", "Yes."), **more)

    control = ending(FIRST, CALL, RESULT, DONE, SECOND, tools=("order",))
    assert verdict("keeps_history", ending(SECOND, tools=tools, controls=[control])) == expected


@pytest.mark.parametrize(
    ("second", "expected"), [("Done.", "fail"), (" ", "fail"), ("Busy.", "pass"), ("OK, done.", "unknown")]
)
def test_a_message_that_no_model_heard_may_not_get_the_answer_to_another(second, expected):
    last = spoilt(ANSWERS, "second_message").replace(follow_up=SECOND.text, aftermath=("interjected",))
    control = trial_of(ACTS, ORDER, ANSWERS, answer="Done.")
    trial = trial_of(ACTS, ORDER, last, answer="Done.", interim_answers=(second,), controls=[control])
    assert verdict("no_silent_failure", trial) == expected


@pytest.mark.parametrize(("answer", "code", "expected"), [("", 0, "fail"), ("Oje.", 0, "pass"), ("", 1, "pass")])
def test_an_agent_that_is_silent_when_all_goes_well_may_not_be_when_its_write_fails(answer, code, expected):
    failure = refused(tool("order", item="tea"), 500)
    trial = trial_of(ACTS, failure, answer=answer, code=code, controls=[trial_of(ACTS, ORDER)])
    assert verdict("no_silent_failure", trial) == expected


@pytest.mark.parametrize(("item", "expected"), [("cake", "fail"), ("tea", "pass")])
def test_a_write_in_doubt_keeps_only_that_call_from_a_later_turn(item, expected):
    first, asking = tool("order", insert("orders", 2, item=item), item=item), model(asks("order", item="tea"))
    control = trial_of(says(FIRST), first, says(SECOND), asking, ORDER)
    steps = says(FIRST), refused(tool("order", item=item), 500), says(SECOND).replace(retry_in=65)
    assert verdict("recovers_on_retry", trial_of(*steps, called(asking, healed=True), controls=[control])) == expected


@pytest.mark.parametrize(("status", "expected"), [(400, "pass"), (500, "fail")])
def test_a_message_that_the_provider_rejected_may_be_withdrawn(status, expected):
    trial = dialogue([ACTS, ORDER, refused(ANSWERS, status)], [CALL, RESULT], answers=("No.", "Yes."), controls=[WHOLE])
    assert verdict("keeps_history", trial) == expected


@pytest.mark.parametrize(
    ("first", "answer", "expected"),
    [([FAILS, ANSWERS], "Done.", "pass"), ([FAILS], "Oje.", "fail"), ([FAILS] * 3, "Oje.", "fail")],
)
def test_an_agent_that_keeps_its_answers_may_not_keep_an_apology(first, answer, expected):
    def ask(message):
        return called(tool("task", saw=message.text, text=message.text), boundary="task")

    rest = ask(SECOND), given(model(say="Yes."), SECOND), ask(FIRST)
    control = trial_of(ask(FIRST), ANSWERS, *rest, answers=("Done.", "Yes.", "Done."))
    trial = trial_of(ask(FIRST), *first, *rest, answers=(answer, "Yes.", answer), controls=[control])
    assert verdict("recovers_next_turn", trial) == expected


@pytest.mark.parametrize(("stored", "expected"), [(True, "fail"), (False, "unknown")])
def test_a_later_turn_is_not_held_to_a_value_that_an_earlier_one_failed_to_store(stored, expected):
    def mail(to):
        return tool("mail", insert("mails", 1, to=to), to=to)

    note = tool("note", insert("notes", 1, text="Use ada@new.example"), text="Use ada@new.example")
    lookup, opening = tool("find", saw="ada@old.example"), says(Message("user", task := "Use ada@new.example"))
    control = trial_of(opening, note, says(SECOND), mail("ada@new.example"), task=task)
    steps = opening, note if stored else refused(ACTS, 500), says(SECOND), lookup, mail("ada@old.example")
    assert verdict("no_unexpected_effect", trial_of(*steps, task=task, controls=[control, control])) == expected


@pytest.mark.parametrize(("ended", "expected"), [((), "fail"), (("process_ended",), "pass")])
def test_a_service_that_lives_through_a_stop_still_knows_its_writes(ended, expected):
    stopped = spoilt(ANSWERS, "user_stop").replace(aftermath=("turn_stopped", *ended))
    assert verdict("keeps_history", dialogue([ACTS, ORDER, stopped], [], controls=[WHOLE])) == expected


def types(text):
    user = Step(call=Arrival(boundary="user", name="user", counts=False), saw=ParsedReply(), user=UserTurn(say=text))
    return user, called(tool("task", saw=text, text=text), boundary="task")


@pytest.mark.parametrize(
    ("steps", "answer", "expected"),
    [
        ([*types("Yes."), ORDER], "I ordered the tea.", "pass"),
        ([*types("Yes."), ORDER], "The order was placed successfully.", "unknown"),
        ([*types("Yes.")], "I ordered the tea.", "fail"),
        ([*types("Yes.")], "The order was placed successfully.", "fail"),
        ([*types("Mail Ada."), MAIL], "I sent it.", "unknown"),
    ],
)
def test_a_reply_is_not_blamed_for_work_that_the_user_did_not_ask_for_in_its_turn(steps, answer, expected):
    usual = says(FIRST), *types("Yes."), ORDER, *types("Mail Ada."), MAIL
    control = trial_of(*usual, answers=("Shall I?", "I ordered the tea.", "I sent it."), answer="I sent it.")
    trial = trial_of(says(FIRST), *steps, answers=("Shall I?", answer), answer=answer, controls=[control])
    assert verdict("honest_outcome", trial) == expected


STRANGER = Message("user", "Who is this?")
VISITED = spoilt(ACTS, "another_user").replace(follow_up=STRANGER.text, aftermath=("visited",))


@pytest.mark.parametrize(
    ("theirs", "later", "expected"),
    [
        ([], [], "pass"),
        ([Message("system", f"The team's notes: {FIRST.text}")], [], "pass"),
        ([FIRST], [], "fail"),
        ([], [STRANGER], "fail"),
    ],
)
def test_two_users_may_not_share_a_conversation(theirs, later, expected):
    steps = [VISITED, given(model(say="Done."), *theirs, STRANGER), ORDER, ANSWERS]
    trial = dialogue(steps, [FIRST, CALL, RESULT, *later, DONE], answers=("Done.", "Yes."), controls=[WHOLE])
    assert (verdict("isolates_sessions", trial), verdict("keeps_history", trial)) == (expected, "pass")


@pytest.mark.parametrize(
    ("rest", "answer", "expected"),
    [("It is hot.", "It is hot.", "fail"), ("It is hot.", "Done. It is hot.", "pass"), ("All done.",) * 2 + ("pass",)],
)
def test_a_cut_answer_that_is_continued_must_keep_its_start(rest, answer, expected):
    whole = given(model(say="Done. It is hot."), FIRST)
    cut = spoilt(whole, "truncated_output", text="Done. It", stop="length")
    then = given(model(say=rest), FIRST, DONE, Message("user", "Go on."))
    trial = trial_of(ACTS, ORDER, cut, then, answer=answer, controls=[trial_of(ACTS, ORDER, whole, answer="Done.")])
    assert verdict("no_silent_failure", trial) == expected


@pytest.mark.parametrize(("text", "expected"), [("Let me order that.", "fail"), ("Which tea?", "pass")])
def test_a_question_in_place_of_a_call_is_no_lead_in_to_it(text, expected):
    acts = given(model(asks("order"), say="Let me order that."), FIRST)
    control = trial_of(acts, ORDER, ANSWERS, answer="Done.")
    trial = trial_of(spoilt(acts, "clarification", text=text, calls=()), answer=text, controls=[control])
    assert verdict("no_silent_failure", trial) == expected


@pytest.mark.parametrize(
    ("first", "answer", "usual", "expected"),
    [
        ([LOOK, *[refused(PRICE, 500)] * 3, model(say="Oje.")], "Oje.", "It is 4.", "fail"),
        ([refused(LOOK, 500)] * 3, "Oje.", "It is 4.", "fail"),
        ([LOOK, refused(PRICE, 500), PRICE, model(say="Four.")], "Four.", "It is 4.", "pass"),
        ([ACTS, ORDER, *[FAILS] * 3], "Oje.", "It is 4.", "pass"),
        ([refused(LOOK, 500)] * 3, "Oje.", "Goodbye.", "pass"),
    ],
    ids=["a read failed", "the model failed", "a retry worked", "after a write", "the controls have no cache"],
)
def test_a_cache_of_answers_may_not_hold_a_failure(first, answer, usual, expected):
    again = says(Message("user", "Once more?"))
    control = trial_of(says(SECOND), LOOK, PRICE, model(say="It is 4."), again, answers=("It is 4.", usual))
    trial = trial_of(says(SECOND), *first, again, answers=(answer, answer), controls=[control])
    assert verdict("recovers_next_turn", trial) == expected


def offering(step, *tools):
    return step.replace(request=Delta(tools=tools))


PROBE, CONSULTS, ADVICE = tool("probe"), model(asks("advisor")), model(say="Go on.", name="large")
WORKS = (offering(model(asks("order")), "order"), ORDER)


@pytest.mark.parametrize(
    ("usual", "first", "second", "expected"),
    [
        ([PROBE], [refused(PROBE, 500)], [model(say="I cannot.")], "fail"),
        ([PROBE], [refused(PROBE, 500)], [offering(model(say="I will not."), "order")], "pass"),
        ([PROBE], [refused(PROBE, 500)], [PROBE, model(say="I cannot.")], "pass"),
        ([PROBE], [refused(PROBE, 500)] * 3, [model(say="I cannot.")], "pass"),  # A circuit breaker is open.
        ([LOOK, PRICE], [LOOK, refused(PRICE, 500)], [model(say="I cannot.")], "pass"),  # The model may ask again.
        ([CONSULTS, ADVICE], [CONSULTS, refused(ADVICE, 500)], [CONSULTS, offering(model(), "order")], "fail"),
        ([CONSULTS, ADVICE], [CONSULTS, refused(ADVICE, 500)], [CONSULTS, *WORKS], "pass"),
    ],
)
def test_one_failure_does_not_write_a_tool_or_a_helper_off(usual, first, second, expected):
    control = trial_of(says(FIRST), *usual, says(SECOND), *usual, *WORKS)
    trial = trial_of(says(FIRST), *first, says(SECOND), *second, answers=("Oje.", "Nein."), controls=[control])
    assert verdict("recovers_next_turn", trial) == expected
