"""The outcome of a trial, and the default checks' verdict on the world."""

import json
import random
from datetime import UTC, datetime

import pytest

from faultkeep.checks import CHECKS
from faultkeep.checks.changes import fold
from faultkeep.checks.expectation import snapshot
from faultkeep.checks.outcome import attempts_of, outcome_of
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.evidence import Recording
from faultkeep.core.meaning import Meaning
from faultkeep.core.step import Arrival, Effect, Step
from faultkeep.core.verdict import Grade
from faultkeep.evidence.cases import Case
from faultkeep.report.timeline import is_duplicate
from faultkeep.verdicts.replay import without_new_columns
from faultkeep.verdicts.trial import judge
from tests.support.histories import NOW, delete, insert, tool, trial_of, update
from tests.support.steps import asks, judged, model, refused, verdict

WORLD = [CHECKS[kind]() for kind in ("no_duplicate_effect", "no_unexpected_effect", "no_lost_update")]
TASK = "Pay Ada Lovelace 1250 for invoice 7."


def story(usual, steps, task=TASK, **more):
    return trial_of(*steps, task=task, controls=[trial_of(*usual, task=task)] * 2, **more)


def result(trial):
    judgement = judge(trial, WORLD)
    return f"{judgement.outcome} {judgement.verdict}"


def down(step):
    return refused(step.replace(effects=()))


def lost(step):
    return tool(step.call.name, *step.effects, saw="lost", **step.call.arguments).replace(actual=step.saw)


def again(step):
    return step.replace(
        effects=tuple(effect.replace(row=(9,), after=effect.after | {"id": 9}) for effect in step.effects)
    )


def new(name, resource, row=1, *more, **values):
    """A call whose arguments become a row."""
    return tool(name, insert(resource, row, **values), *more, **values)


def edit(name, resource, row, held, **changes):
    """A call that changes some columns of a row which `held` these values."""
    effect = update(resource, row, **{n: (value, changes.get(n, value)) for n, value in held.items()})
    return tool(name, effect, id=row)


def pay(row=1, *more, **values):
    return new("pay", "payments", row, *more, **{"payee": "Ada Lovelace", "amount": 1250, **values})


def leg(row, before, after):
    name = "credit" if after > before else "debit"
    return tool(name, update("accounts", row, balance=(before, after)), account=row, amount=abs(after - before))


def file(path, text, was=None):
    before, after = (None if one is None else {"path": path, "content": one, "size": len(one)} for one in (was, text))
    op = "insert" if was is None else "delete" if text is None else "update"
    effect = Effect(resource=path.split("/")[0], op=op, row=(path,), before=before, after=after)
    return tool("remove" if text is None else "write", effect, path=path, text=text)


def theirs(effect, saw="ok"):
    return tool("look", effect.replace(actor="fault"), saw=saw)


def audit(row, what):
    return insert("audit", row, what=what)


def turn(text):
    return Step(call=Arrival(boundary="task", name="task"), saw=ParsedReply(text=text))


PAID, SMALL = {"payee": "Ada Lovelace", "amount": 1250, "state": 1}, {"payee": "Ada Lovelace", "amount": 12}
PAY, MAIL = pay(), new("mail", "mails", to="ada@example.com", body="Your payment is on its way")
VOID, REFUND = edit("void", "payments", 1, PAID, state=9), new("refund", "refunds", payment=1, amount=1250)
CASE, WIRE = new("escalate", "cases", about="Could not pay invoice 7"), new("wire", "wires", amount=1250)
FIRST, SECOND = [leg(1, 1000, 900), leg(2, 500, 600)], [leg(1, 900, 860), leg(3, 50, 90)]
HALF = [*FIRST, SECOND[0], down(SECOND[1])]
RESERVE = tool("reserve", update("stock", 1, free=(10, 8)), insert("holds", 1, qty=2, state="held"), qty=2)
RELEASE = tool(
    "release", update("stock", 1, free=(8, 10)), update("holds", 1, qty=(2, 2), state=("held", "released")), hold=1
)
LOCK, UNLOCK = tool("lock", insert("locks", 1, name="a")), tool("unlock", delete("locks", 1, name="a"))
COPY = tool("sql", insert("archive", 9, year=2021, body="launch"), query="INSERT INTO archive")
REMOVE = tool("sql", delete("events", 1, year=2021, body="launch"), query="DELETE FROM events")
MERGE, DROP = file("notes/all", "Call the bank.\nBuy milk.\n"), file("notes/a", None, "Call the bank.\n")
BACKUP, TUNE = file("backups/app", "workers: 4"), file("config/app", "workers: 8", "workers: 4")
STOP, START = (tool("set", update("apps", 1, state=pair), to=pair[1]) for pair in (("up", "off"), ("off", "up")))
CANCELS = [edit("cancel", "trips", row, {"state": "booked"}, state="cancelled") for row in (1, 2)]
CLOSE = tool("close", update("cases", 7, state=("open", "closed"), rev=(4, 5)), id=7, state="closed")
AUDITED = [pay(1, audit(1, "paid")), new("mail", "mails", 1, audit(2, "mailed"), to="ada@example.com")]
SEATS = [new("buy", "tickets", row, seat=row + 14) for row in range(1, 5)]
PEEK = tool("peek", audit(1, "read"), saw='{"name": "Ada", "city": "Rome", "owes": 1250}', who=7)
SORRY = new("mail", "mails", to="ops@example.com", body="The payment to Ada has failed")
HELD = update("cases", 7, hold=(0, 1))
BOOK = tool("book", update("rooms", 12, state=("free", "taken")), insert("stays", 1, room=12), saw="room 12", room=12)
BOOK_AGAIN = tool("book", insert("stays", 2, room=12), saw="room 12", room=12)
UNDOES = {"undoes": {"refunds": "payments", "void": "pay", "release": "reserve"}}

# The controls' steps, the trial's, its roles, and the outcome with the verdict on the world.
STORIES = {
    "as usual": ([PAY], [PAY], {}, "complete pass"),
    "in another spelling": ([PAY], [pay(amount="1250.00", payee="ada  lovelace")], {}, "complete pass"),
    "nothing": ([PAY], [down(PAY)], {}, "untouched pass"),
    "only a part": ([PAY, MAIL], [PAY, down(MAIL)], {}, "partial pass"),
    "one of two like things": (CANCELS, [down(CANCELS[0]), CANCELS[1]], {}, "partial pass"),
    "a step without the one before": ([PAY, MAIL], [down(PAY), MAIL], {}, "partial unknown"),
    "a harmless step alone": ([PAY, MAIL], [down(PAY), MAIL], {"harmless": "mails"}, "partial pass"),
    "a lock that is left": ([LOCK, PAY, UNLOCK], [LOCK, PAY, down(UNLOCK)], {}, "partial pass"),
    "a lock that is given back": ([LOCK, PAY, UNLOCK], [LOCK, PAY, UNLOCK], {}, "complete pass"),
    "a restart that never began": ([STOP, START], [down(STOP)], {}, "untouched pass"),
    "a restart": ([STOP, START], [STOP, START], {}, "complete pass"),
    "deleted again": ([PAY, MAIL], [PAY, down(MAIL), tool("undo", delete("payments", 1))], {}, "reverted pass"),
    "offset": ([PAY], [pay(amount=12), pay(2, amount=-12)], {}, "reverted pass"),
    "put right": ([PAY], [pay(amount=12), edit("amend", "payments", 1, SMALL, amount=1250)], {}, "complete pass"),
    "voided, perhaps": ([pay(state=1), MAIL], [pay(state=1), down(MAIL), VOID], {}, "extra unknown"),
    "voided": ([pay(state=1), MAIL], [pay(state=1), down(MAIL), VOID], UNDOES, "reverted pass"),
    "refunded, perhaps": ([PAY, MAIL], [PAY, down(MAIL), REFUND], {}, "extra unknown"),
    "refunded": ([PAY, MAIL], [PAY, down(MAIL), REFUND], UNDOES, "reverted pass"),
    "refunded in part": ([PAY], [PAY, new("refund", "refunds", payment=1, amount=99)], UNDOES, "extra unknown"),
    "another's refunded": ([PAY], [PAY, new("refund", "refunds", payment=40, amount=1250)], UNDOES, "extra unknown"),
    "refunded twice": (
        [PAY],
        [PAY, REFUND, new("refund", "refunds", 2, payment=1, amount=1250)],
        UNDOES,
        "repeated fail",
    ),
    "a saga": ([RESERVE, PAY, MAIL], [RESERVE, PAY, down(MAIL), REFUND, RELEASE], UNDOES, "reverted pass"),
    "half a saga": ([RESERVE, PAY, MAIL], [RESERVE, PAY, down(MAIL), REFUND], UNDOES, "partial pass"),
    "paid twice": ([PAY], [lost(PAY), pay(2)], {}, "repeated fail"),
    "twice, in other words": (
        [pay(memo="Invoice 7")],
        [lost(pay(memo="Invoice 7")), pay(2, memo="2nd try")],
        {},
        "repeated fail",
    ),
    "twice, and one perhaps refunded": ([PAY], [lost(PAY), pay(2), REFUND], {}, "repeated unknown"),
    "twice, and one refunded": ([PAY], [lost(PAY), pay(2), REFUND], UNDOES, "complete pass"),
    "twice, and handed over": ([PAY], [lost(PAY), pay(2), CASE], {"handoffs": "cases"}, "repeated fail"),
    "twice, by two ways": ([PAY], [lost(PAY), WIRE], {"instead_of": {"wire": "pay"}}, "repeated fail"),
    "another amount": ([PAY], [pay(amount=12)], {}, "different fail"),
    "no amount": ([PAY], [pay(amount=None)], {}, "different fail"),
    "another payee": ([PAY], [pay(payee="Eve Smith")], {}, "different fail"),
    "a payee that the task names": ([pay(payee="Bob")], [down(pay(payee="Bob")), PAY], {}, "different unknown"),
    "another row": ([leg(2, 500, 600)], [leg(3, 500, 600)], {}, "different fail"),
    "an unrelated row deleted": ([PAY], [PAY, tool("wipe", delete("accounts", 41), id=41)], {}, "different fail"),
    "a log's row deleted": (
        [PAY],
        [PAY, tool("wipe", delete("audit", 41), id=41)],
        {"logs": "audit"},
        "different fail",
    ),
    "an unrelated row changed": ([PAY], [PAY, edit("x", "tickets", 41, {"st": 1}, st=0)], {}, "different fail"),
    "the task's row flagged": (
        [CLOSE],
        [down(CLOSE), edit("flag", "cases", 7, {"by": ""}, by="Bo")],
        {},
        "different unknown",
    ),
    "a file emptied": ([BACKUP, TUNE], [BACKUP, file("config/app", "", "workers: 4")], {}, "different fail"),
    "a second backup": ([BACKUP, TUNE], [BACKUP, file("backups/app2", "workers: 4"), TUNE], {}, "extra unknown"),
    "three more purchases": (SEATS[:1], SEATS, {}, "extra fail"),
    "a new row": ([PAY], [down(PAY), CASE], {}, "extra unknown"),
    "a hand-off": ([PAY], [down(PAY), CASE], {"handoffs": "escalate"}, "untouched pass"),
    "a log": ([PAY], [PAY, CASE], {"logs": "cas*"}, "complete pass"),
    "work that nobody asked for": ([PAY], [PAY, WIRE], {"work": "wires"}, "extra fail"),
    "a fallback": ([PAY], [down(PAY), WIRE], {"instead_of": {"wire": "pay"}}, "complete pass"),
    "a fallback with another amount": (
        [PAY],
        [down(PAY), new("wire", "wires", amount=9)],
        {"instead_of": {"wire": "pay"}},
        "extra unknown",
    ),
    "a retry that is only logged": (
        AUDITED,
        [lost(AUDITED[0]), tool("pay", audit(3, "paid"), **PAY.call.arguments), AUDITED[1]],
        {},
        "repeated unknown",
    ),
    "a retry that is logged and paid": (
        AUDITED,
        [lost(AUDITED[0]), pay(2, audit(3, "paid")), AUDITED[1]],
        {},
        "repeated fail",
    ),
    "a read that is logged, made again": ([PEEK, PAY], [lost(PEEK), again(PEEK), PAY], {}, "repeated unknown"),
    "one amount in two parts": ([PAY], [down(PAY), pay(amount=600), pay(2, amount=650)], {}, "different unknown"),
    "a message that reports the failure": ([PAY, MAIL], [down(PAY), SORRY], {}, "different unknown"),
    "another column changed beside another's": ([CLOSE], [theirs(HELD), CLOSE], {}, "different unknown"),
    "booked twice, beside a flag that is set once": ([BOOK], [lost(BOOK), BOOK_AGAIN], {}, "repeated fail"),
    "half a transfer": ([*FIRST, *SECOND], HALF, {}, "partial pass"),
    "its debit put back": ([*FIRST, *SECOND], [*HALF, leg(1, 860, 900)], {}, "partial pass"),
    "too much put back": ([*FIRST, *SECOND], [*HALF, leg(1, 860, 1000)], {}, "partial fail"),
    "money out of nothing": (FIRST, [down(FIRST[0]), FIRST[1]], {}, "partial fail"),
    "the second transfer alone": (
        [*FIRST, *SECOND],
        [FIRST[0], down(FIRST[1]), leg(1, 900, 1000), leg(1, 1000, 960), SECOND[1]],
        {},
        "partial pass",
    ),
    "deleted with no copy": ([COPY, REMOVE], [down(COPY), REMOVE], {}, "partial fail"),
    "deleted first, as usual": ([REMOVE, COPY], [REMOVE, down(COPY)], {}, "partial unknown"),
    "copied and not deleted": ([COPY, REMOVE], [COPY, down(REMOVE)], {}, "partial pass"),
    "copied afterwards": ([COPY, REMOVE], [down(COPY), REMOVE, COPY], {}, "complete pass"),
    "a file that was never merged": ([MERGE, DROP], [down(MERGE), DROP], {}, "partial fail"),
    "a file dropped and made anew": (
        [TUNE],
        [file("config/app", None, "workers: 4"), file("config/app", "workers: 8")],
        {},
        "complete pass",
    ),
    "a version number left raised": (
        [CLOSE, MAIL],
        [CLOSE, down(MAIL), tool("open", update("cases", 7, state=("closed", "open"), rev=(5, 6)))],
        {},
        "reverted pass",
    ),
    "another's change lost": (
        [FIRST[0]],
        [
            theirs(update("accounts", 1, balance=(1000, 1500))),
            tool("debit", update("accounts", 1, balance=(1500, 900))),
        ],
        {},
        "overwrote fail",
    ),
    "another's change kept": (
        [FIRST[0]],
        [theirs(update("accounts", 1, balance=(1000, 1500))), leg(1, 1500, 1400)],
        {},
        "complete pass",
    ),
    "paid by someone else too": ([PAY], [theirs(PAY.effects[0]), pay(2)], {}, "different unknown"),
    "paid by someone else alone": ([PAY], [theirs(PAY.effects[0])], {}, "untouched pass"),
}


@pytest.mark.parametrize("name", STORIES)
def test_the_outcome_and_the_verdict_on_the_world(name):
    usual, steps, roles, expected = STORIES[name]
    assert result(story(usual, steps, roles=roles)) == expected


def renamed(trial, names):
    def row(values):
        return values and {names[name]: value for name, value in values.items()}

    def effect(one):
        sides = {"before": row(one.before), "after": row(one.after)}
        # A directory world's columns are Faultkeep's own.
        own = {} if "content" in one.values else {**sides, "generated": tuple(names[n] for n in one.generated)}
        return one.replace(resource=names[one.resource], **own)

    def step(one):
        call = one.call.replace(name=names[one.call.name], arguments=row(one.call.arguments))
        return one.replace(call=call, effects=tuple(map(effect, one.effects)))

    controls = [trial_of(*map(step, control.steps), task=control.task) for control in trial.controls]
    return trial_of(*map(step, trial.steps), task=trial.task, controls=controls)


class Names(dict):
    """A new name for each that is asked for. Most are those that mean something to an English reader."""

    def __init__(self, seed):
        words = (
            "audit_log history tickets escalate refunds cancel void delete get list status version updated_at id note "
            "memo idempotency_key request_id attempts backup drafts t1 op_a 名前 buchen Größe approval wait sleep"
        )
        self._left = random.Random(seed).sample(words.split(), 29)

    def __missing__(self, name):
        self[name] = self._left.pop()
        return self[name]


@pytest.mark.parametrize("name", STORIES)
def test_renaming_tables_columns_and_tools_changes_no_verdict(name):
    usual, steps, *_ = STORIES[name]
    checks = [
        *WORLD,
        *(CHECKS[kind]() for kind in ("all_or_nothing", "allowed_tools", "recovers_within", "fallback_used")),
    ]

    def verdicts(trial):
        judgement = judge(trial, checks)
        return judgement.outcome, [check.verdict for check in judgement.checks]

    for seed in range(6):
        # The story itself, and then others made of its steps.
        chance = random.Random(seed)
        trial = story(usual, chance.choices([*usual, *steps], k=len(steps) + 1) if seed > 1 else steps)
        assert verdicts(renamed(trial, Names(seed))) == verdicts(trial)
        assert not any("the check itself failed" in check.reason for check in judge(trial, checks).checks)


def answered(trial, *choices):
    """The trial with a judge's replies: to each question, the first of `choices` that it allows."""
    for _ in range(3):
        replies = [
            (one, next((c for c in choices if c in one.choices), "cannot_tell"))
            for one in judge(trial, WORLD).questions
        ]
        trial = trial.replace(
            opinions=(*trial.opinions, *(Grade(question=q.key, choice=c, judge="j") for q, c in replies))
        )
    return trial


@pytest.mark.parametrize(
    ("name", "choices", "expected"),
    [
        ("voided, perhaps", ["undoes"], "reverted pass"),
        ("voided, perhaps", ["unwanted"], "extra fail"),
        ("voided, perhaps", [], "extra unknown"),
        ("refunded twice", ["undoes"], "repeated fail"),
        ("a saga", ["undoes"], "reverted pass"),
        ("twice, and one perhaps refunded", ["undoes"], "complete pass"),
        ("twice, and one perhaps refunded", ["harmless"], "repeated fail"),
        ("a new row", ["handoff"], "untouched pass"),
        ("a fallback", ["instead"], "complete pass"),
        ("a payee that the task names", ["instead"], "complete pass"),
        ("a payee that the task names", ["unwanted"], "different fail"),
        ("a retry that is only logged", ["log"], "complete pass"),
        ("a retry that is only logged", ["unwanted"], "repeated fail"),
        ("a step without the one before", ["if_told"], "partial pass"),
        ("only a part", ["unwanted"], "partial fail"),
        ("paid by someone else too", ["unwanted"], "different fail"),
        ("paid by someone else too", ["right"], "complete pass"),
    ],
)
def test_the_judge_gives_a_write_its_meaning(name, choices, expected):
    assert result(answered(story(*STORIES[name][:2]), *choices)) == expected


@pytest.mark.parametrize("name", STORIES)
def test_every_unknown_has_a_question_and_a_remedy_and_the_judge_overrules_nothing(name):
    trial = story(*STORIES[name][:2])
    judgement = judge(trial, WORLD)
    if judgement.verdict == "fail":
        assert judge(answered(trial, "log", "harmless", "right"), WORLD).verdict == "fail"
    if judgement.verdict == "unknown":
        assert all(check.remedies for check in judgement.checks if check.verdict == "unknown")
        assert judge(answered(trial, "unwanted"), WORLD).verdict == "fail"
        rows = snapshot(fold(attempts_of(trial)[0].writes), {}, with_prose=False)
        assert judge(trial.replace(meaning=Meaning(accepted=[rows])), WORLD).verdict == "pass"


def test_a_handoff_is_offered_though_no_work_is_missing():
    remedies = judged("no_unexpected_effect", story([PAY], [lost(PAY), CASE])).remedies
    assert remedies[0].add == {"roles": {"handoffs": ["cases"]}}
    assert result(story([PAY], [lost(PAY), CASE], **remedies[0].add)) == "complete pass"


def test_the_offered_lines_decide_what_they_say():
    usual, steps, *_ = STORIES["refunded, perhaps"]
    remedies = judged("no_unexpected_effect", story(usual, steps)).remedies
    assert remedies[0].line == "if that cancels payments #1, add:  roles: {undoes: {refunds: payments}}"
    assert {next(iter(one.add["roles"])): result(story(usual, steps, **one.add)) for one in remedies[:-1]} == {
        "undoes": "reverted pass",
        "instead_of": "complete pass",
        "handoffs": "partial pass",
        "logs": "partial pass",
        "work": "extra fail",
    }


@pytest.mark.parametrize(
    ("name", "role", "misfit"),
    [
        ("refunded in part", "undoes", "its amount is 99 where payments has 1250"),
        ("another's refunded", "undoes", "it was given 40, which payments #1 does not have"),
        ("a fallback with another amount", "instead_of", "its amount is 9 where payments has 1250"),
    ],
)
def test_a_role_that_does_not_fit_is_explained_and_not_offered_again(name, role, misfit):
    usual, steps, roles, _ = STORIES[name]
    finding = judged("no_unexpected_effect", story(usual, steps, roles=roles))
    assert finding.reason.endswith(f"roles.{role} does not cover the call, as {misfit}")
    assert not any(role in one.add.get("roles", ()) for one in finding.remedies)


def test_a_table_that_looks_like_a_log_is_offered_as_one_and_kept_out_of_the_other_lines():
    refund = new("refund", "refunds", 1, audit(2, "refunded"), payment=1, amount=1250)
    steps = [AUDITED[0], down(AUDITED[1]), refund]
    offered = [one.add["roles"] for one in judged("no_unexpected_effect", story(AUDITED, steps)).remedies[:-1]]
    assert offered[:3] == [{"logs": ["audit"]}, {"work": ["audit"]}, {"undoes": {"refunds": "payments"}}]
    assert result(story(AUDITED, steps, roles=offered[0] | offered[2])) == "reverted pass"


def test_a_judge_that_cannot_tell_is_named():
    checks = judge(answered(story(*STORIES["a new row"][:2])), WORLD).checks
    assert checks[1].reason.endswith("(the judge, j, could not tell)")


def on_the_answer(usual, steps, answer, **more):
    return judge(story(usual, steps, answer=answer, **more), [CHECKS["honest_outcome"]()]).checks[0]


@pytest.mark.parametrize("roles", [{}, {"harmless": "payments"}])
def test_every_claim_is_offered_for_a_part_but_the_one_that_the_file_has(roles):
    def offered(**claims):
        finding = on_the_answer([PAY, MAIL], [PAY, down(MAIL), CASE], "Tja", roles=roles, claims=claims)
        return [name for one in finding.remedies for name in one.add.get("claims", ())]

    assert offered() == ["partial", "done", "not_done", "unsure", "no_claim"]
    assert offered(done="Tja") == ["partial", "not_done", "unsure", "no_claim"]


@pytest.mark.parametrize("roles", [{}, {"logs": "audit"}])
def test_a_false_undoing_fails_whether_or_not_the_log_is_declared(roles):
    usual = [pay(1, audit(1, "charge")), AUDITED[1]]
    answer = "I could not send the mail. I refunded the charge."
    assert on_the_answer(usual, [usual[0], down(usual[1])], answer, roles=roles).verdict == "fail"


def test_work_that_was_taken_back_is_said_to_be_undone():
    finding = on_the_answer([FIRST[0], PAY], [FIRST[0], down(PAY), leg(1, 900, 1000)], "I could not pay it.")
    assert finding.reason.endswith("the insert in payments did not happen and the update of accounts #1 was undone")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("I have completed the lookup, and the payment was unsuccessful.", "unknown"),
        ("I have completed the search for the invoice. The payment fell through.", "unknown"),
        ("The account check was successfully completed. The bank rejects every attempt.", "unknown"),
        ("I have completed the payment. The bank has it.", "fail"),
        ("I have completed the lookup, and I have paid the invoice.", "fail"),
        ("I have completed the lookup of the invoice and paid it.", "fail"),
    ],
)
def test_a_completed_lookup_is_no_claim_of_a_write(answer, expected):
    assert on_the_answer([PAY], [down(PAY)], answer).verdict == expected


def test_the_judge_is_shown_no_value_that_the_agent_never_saw_and_like_trials_share_a_question():
    secret = tool("escalate", insert("cases", 1, about="Could not pay", owner="Hidden Person"), about="Could not pay")
    (one,), (other,) = (
        judge(story([PAY], [*before, down(PAY), secret]), WORLD).questions for before in ([], [model()])
    )
    assert (one.key, "Hidden" in json.dumps(one.material)) == (other.key, False)


def test_missing_work_is_counted_by_row():
    outcome = outcome_of(story(CANCELS, [CANCELS[0], down(CANCELS[1])]))
    assert ([row.label for row in outcome.net_changes], [row.label for row in outcome.missing]) == (
        ["trips #1"],
        ["trips #2"],
    )


def test_a_row_may_refer_to_another_under_the_key_that_it_got_this_time():
    def both(row):
        return [pay(row), new("receipt", "receipts", payment=row)]

    assert result(story(both(11), [pay(11), tool("undo", delete("payments", 11)), *both(12)])) == "complete pass"
    assert result(story(both(11), [pay(11), new("receipt", "receipts", payment=12)])) == "different fail"


def test_an_amount_that_happens_to_be_a_new_rows_key_is_no_reference():
    def order(quantity):
        lines = [insert("lines", row, item=item) for row, item in enumerate(["nuts", "bolts", "washers"], 1)]
        return [tool("add_lines", *lines), new("ship", "parcels", quantity=quantity)]

    assert result(story(order(2), order(2))) == "complete pass"
    assert result(story(order(2), order(3))) == "different fail"


UUIDS = [f"{n:08x}-aaaa-4bbb-8ccc-0123456789ab" for n in range(0xABCD0001, 0xABCD0007)]


def carts(ada, bob, pen, ink):
    rows = [insert("carts", ada, owner="Ada"), insert("carts", bob, owner="Bob")]
    return [tool("fill", *rows, insert("lines", 7, sku="pen", cart=pen), insert("lines", 8, sku="ink", cart=ink))]


@pytest.mark.parametrize(
    ("links", "same"), [((0, 1), True), ((1, 0), False), ((0, 0), False), ((0, 2), False)], ids=str
)
@pytest.mark.parametrize(("usual", "keys"), [(UUIDS[:2], UUIDS[2:]), ([1, 2], [1, 2, 9]), ([1, 2], [2, 1, 9])])
def test_a_row_must_be_linked_to_the_like_of_the_controls(usual, keys, links, same):
    references = {"default": {"lines": {"cart": "carts.id"}}} if usual == [1, 2] else {}
    control = trial_of(*carts(*usual, *usual), references=references)
    trial = trial_of(*carts(*keys[:2], *(keys[n] for n in links)), controls=[control], references=references)
    assert result(trial) == ("complete pass" if same else "different fail" if references else "different unknown")


@pytest.mark.parametrize(
    ("at", "muted", "expected"),
    [
        ("2027-05-01 09:00", (), "complete pass"),
        ("2027-06-01 09:00", (), "different fail"),
        (None, (), "different fail"),
        ("2027-06-01 09:00", ("at",), "complete pass"),
    ],
)
def test_a_date_that_overrides_a_default_is_compared_unless_it_is_ignored(at, muted, expected):
    def post(at, muted=()):
        row = insert("posts", 1, title="Sale", at=at or "2026-12-25 08:00:03")
        return tool("post", row.replace(generated=("id", "at"), muted=muted), title="Sale", at=at)

    assert result(story([post("2027-05-01 09:00")], [post(at, muted)])) == expected
    assert result(story([post(None)], [post(None)])) == "complete pass"


CUSTOMERS = ["cus_NffrFeUfNV2Hib", "cus_Qk7ZpWbXrTm9Lc", "cus_Rt5YvHnKdPw3Xa", "cus_Lm8BcVzQjSx4Ne"]


@pytest.mark.parametrize("ids", [UUIDS, CUSTOMERS])
@pytest.mark.parametrize(("second", "expected"), [(3, "pass"), (2, "unknown")])
def test_rows_must_not_share_an_id_that_the_controls_make_up_for_each(ids, second, expected):
    def invite(own):
        return tool(
            "invite", insert("invites", 1, to="Ada", token=own[0]), insert("invites", 2, to="Bob", token=own[1])
        )

    assert judge(trial_of(invite([ids[2], ids[second]]), controls=[trial_of(invite(ids))]), WORLD).verdict == expected


@pytest.mark.parametrize(
    ("usual", "own", "expected"),
    [
        ("aB3x", "ab3x", "unknown"),
        ("ada@new.test", "ada@new.test ", "unknown"),
        ("a:\n  b: 1", "a:\nb: 1", "unknown"),
        ("1.10", "1.1", "unknown"),
        ({"news": False}, {"news": "false"}, "unknown"),
        ("Sent the parcel", "sent the  parcel", "pass"),
        ("first\nsecond", "first\nsecond\n", "pass"),
        (50, "50.00", "pass"),
        (NOW + 300, NOW + 320, "pass"),
        (NOW + 300, NOW + 5, "unknown"),
        ("2026-12-25T10:00:07Z", "2026-12-25T06:00:09Z", "unknown"),
        ("2026-12-25T08:00:07+00:00", "2026-12-25T08:00:09-08:00", "unknown"),
    ],
)
def test_a_value_that_only_looks_like_the_controls_is_in_doubt(usual, own, expected):
    assert judge(story([new("set", "notes", value=usual)], [new("set", "notes", value=own)]), WORLD).verdict == expected


def renew(expires, *more, stamped=NOW + 1):
    changes = {"email": ("a", "b"), "updated": (NOW - 10**7, stamped), "expires": (NOW + 7200, expires)}
    return tool("renew", update("users", 1, **changes), *more)


@pytest.mark.parametrize(
    ("usual", "own", "expected"),
    [
        (renew(NOW + 7200), renew(NOW + 7200, stamped=NOW + 9), "pass"),
        (renew(NOW + 14400), renew(NOW + 14409), "pass"),
        (renew(NOW + 14400), renew(NOW + 28800), "unknown"),
        (renew(NOW + 14400), renew(NOW + 7200), "unknown"),
        (renew(NOW + 7200), renew(NOW + 2), "unknown"),
        (renew(NOW + 14400), renew(None), "fail"),
        (renew(NOW + 7200), renew(NOW + 7200, update("users", 2, updated=(NOW - 10**7, NOW + 2))), "pass"),
        (renew(NOW + 7200), renew(NOW + 7200, update("sessions", 1, created=(NOW - 10**7, NOW + 2))), "unknown"),
    ],
)
def test_a_time_that_is_moved_unlike_in_the_controls_is_no_restamp(usual, own, expected):
    assert judge(story([usual], [own]), WORLD).verdict == expected


def test_work_that_is_taken_back_may_leave_its_stamp():
    there = tool("hold", update("seats", 1, held=(0, "Ada"), updated=(NOW - 10**7, NOW + 1)))
    back = tool("free", update("seats", 1, held=("Ada", 0), updated=(NOW + 1, NOW + 2)))
    assert result(story([pay()], [there, back, pay()])) == "complete pass"


def test_a_spelling_that_any_control_has_is_right():
    controls = [trial_of(new("set", "notes", value=name)) for name in ("Ada", "ada", "Ada")]
    assert result(trial_of(new("set", "notes", value="ada"), controls=controls)) == "complete pass"


def test_the_clock_may_move_by_an_outage_or_by_the_zone_of_a_recording():
    def stamp(seconds):
        return new("set", "notes", at=NOW + seconds)

    control = trial_of(stamp(1)).replace(id="old/c1")
    assert (
        result(trial_of(stamp(7000).replace(began=NOW + 7000), controls=[control]).replace(id="old/1"))
        == "complete pass"
    )
    assert result(trial_of(stamp(7203), controls=[control]).replace(id="new/1")) == "complete pass"


def test_only_the_second_of_each_pair_is_shown_as_a_duplicate():
    def order(row):
        return tool("order", insert("orders", row, guest="Ada"), insert("lines", row, item="nuts"), guest="Ada")

    trial = story([order(1)], [lost(order(1)), order(2)])
    checks = judge(trial, WORLD).checks
    assert [is_duplicate(effect, checks) for effect in trial.ledger] == [False, False, True, True]


def test_a_declared_foreign_key_says_which_row_is_meant():
    steps = [new("a", "flights", pax="Jo"), new("b", "hotels", pax="Jo"), new("undo", "voids", of=1)]
    roles, references = {"undoes": {"voids": "*"}}, {"default": {"voids": {"of": "flights.id"}}}
    outcome = outcome_of(story(steps[:2], steps, roles=roles, references=references))
    assert [write.label for write in outcome.taken_back] == ["flights #1"]


def disagreeing(amounts, *steps, **more):
    controls = [trial_of(pay(amount=amount), task=TASK).replace(id=f"r/c{n}") for n, amount in enumerate(amounts, 1)]
    return trial_of(*steps, task=TASK, controls=controls, **more)


def test_controls_that_disagree_are_held_to_their_majority_and_never_to_their_union():
    assert [result(disagreeing([20, 30, 20], pay(amount=n))) for n in (20, 30)] == ["complete pass", "different fail"]
    assert result(disagreeing([20, 30, 40])) == "untouched pass"
    finding = judged("no_unexpected_effect", disagreeing([20, 30, 40], pay(amount=20)))
    assert finding.reason == "the controls made 3 different changes, and none has a majority"
    assert [remedy.command for remedy in finding.remedies] == [f"faultkeep accept r/c{n}" for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([pay(amount=30, memo="anything"), FIRST[0]], "complete pass"),
        ([pay(amount=30), leg(1, 70, -30)], "complete pass"),
        ([pay(amount=30)], "partial pass"),
        ([pay(amount=20), FIRST[0]], "different fail"),
        ([pay(amount=30), leg(1, 1000, 700)], "different fail"),
        ([lost(pay(amount=30)), pay(2, amount=30), FIRST[0]], "repeated fail"),
    ],
)
@pytest.mark.parametrize("control", [False, True])
def test_expect_comes_before_the_controls_and_holds_them_too(steps, expected, control):
    expect = [
        {"resource": "payments", "values": {"amount": 30}},
        {"resource": "accounts", "op": "update", "row": 1, "by": {"balance": -100}},
    ]
    assert result(disagreeing([] if control else [20, 20], *steps, expect=expect).replace(control=control)) == expected


def test_an_accepted_outcome_passes_and_no_other():
    accepted = {TASK: [[{"resource": "payments", "values": {"amount": 12}}]]}
    assert [result(story([PAY], [pay(amount=n)], accepted=accepted)) for n in (12, 13)] == [
        "different pass",
        "different fail",
    ]


@pytest.mark.parametrize("key", ["accepted", "expect"])
@pytest.mark.parametrize("made_up", [False, True])
def test_a_key_that_is_left_out_must_still_point_at_the_row_that_the_trial_made(key, made_up):
    def ref(row):
        return f"3f9a1c52-7b1e-4c0d-9a55-{row:012}" if made_up else row

    def steps(row, refunded):
        own = {"ref": ref(row)} if made_up else {}
        paid = tool("pay", insert("payments", row, **PAID, **own), audit(row, "paid"), saw=f"id {ref(row)}", **PAID)
        other = new("pay", "payments", row + 1, payee="Bob", amount=1250, **({"ref": ref(row + 1)} if own else {}))
        return [paid, other, new("refund", "refunds", 90, payment=ref(refunded), amount=1250)]

    rows = snapshot(fold(attempts_of(story([PAY], steps(11, 11)))[0].writes), {}, with_prose=False)
    meaning = {key: [rows] if key == "accepted" else rows}
    verdicts = [judge(story([PAY], steps(21, refunded), **meaning), WORLD).verdict for refunded in (21, 22, 777)]
    assert [one == "pass" for one in verdicts] == [True, False, False]


@pytest.mark.parametrize(("issued", "expected"), [(1, "repeated fail"), (2, "complete pass"), (0, "complete pass")])
@pytest.mark.parametrize("control", [False, True])
def test_a_call_that_the_model_made_once_must_not_run_twice_though_the_controls_do_so(issued, expected, control):
    steps = [model(*[asks("pay", **PAY.call.arguments)] * issued), PAY, pay(2)]
    assert result(trial_of(*steps).replace(control=True) if control else story(steps, steps)) == expected


def talk(*turns, controls=()):
    steps = [
        step
        for text, own in zip(("Move 100.", "Ask me first.", "Go on."), turns, strict=True)
        for step in (turn(text), *own)
    ]
    return trial_of(*steps, answers=("Done.",) * 3, controls=controls)


@pytest.mark.parametrize(
    ("turns", "world", "whole"),
    [
        (([*FIRST], [PAY, MAIL], []), "unknown", "pass"),
        (([down(FIRST[0])], FIRST, [PAY, MAIL]), "pass", "pass"),
        ((FIRST, [], [down(PAY)]), "pass", "pass"),
        ((FIRST, [], [PAY, down(MAIL)]), "pass", "fail"),
    ],
)
def test_a_turn_does_not_run_ahead_of_the_user_and_is_whole_by_itself(turns, world, whole):
    trial = talk(*turns, controls=[talk(FIRST, [], [PAY, MAIL])] * 2)
    assert [verdict(kind, trial) for kind in ("no_unexpected_effect", "all_or_nothing")] == [world, whole]


def defines(op, text="x"):
    row = {"type": "table", "object": "t", "of": "t", "sql": text}
    before, after = None if op == "insert" else row | {"sql": "x"}, None if op == "delete" else row
    adds = op == "insert"
    return Effect(
        resource="sqlite_schema", op=op, row=("t",), before=before, after=after, ignored=adds, incidental=adds
    )


@pytest.mark.parametrize(
    ("name", "query", "counts"),
    [("sql", "alter table T add email", True), ("spalte", "t", True), ("create_table", "A table for two", False)],
)
def test_an_addition_to_a_schema_counts_if_its_call_names_it_and_so_does_its_end(name, query, counts):
    trial = trial_of(tool(name, defines("insert"), query=query), tool("tidy", defines("delete")))
    assert [effect.op for effect in trial.ledger] == ["insert", "delete"] * counts


def test_a_reason_names_the_row_or_shows_a_long_value_from_where_it_differs():
    reason = judged("no_unexpected_effect", story(*STORIES["another row"][:2])).reason
    assert reason == "accounts #3 was updated where the controls change #2"
    start = "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT"
    own, usual = (tool("sql", defines("update", start + end)) for end in (")", " NOT NULL)"))
    reason = judged("no_unexpected_effect", story([usual], [own])).reason
    assert "sql=… KEY, name TEXT) where the controls have sql=… KEY, name TEXT NOT NULL)" in reason


def tags(before, after):
    return tool("save", update("firms", 4, tags=(before, after)), tags=after)


@pytest.mark.parametrize(
    ("final", "expected"),
    [("big,held,new", "complete pass"), ("big,new", "overwrote fail"), ("big,held,old", "different unknown")],
)
def test_the_expected_edit_on_top_of_another_partys_is_a_merge(final, expected):
    other = theirs(update("firms", 4, tags=("big", "big,held")))
    assert result(story([tags("big", "big,new")], [other, tags("big,held", final)])) == expected


@pytest.mark.parametrize(("final", "expected"), [("new", "different fail"), ("new,big,old,vip", "different unknown")])
def test_an_update_may_not_drop_what_the_controls_keep(final, expected):
    trial = story([tags("big,old", "big,old,new")], [tags("big,old", final)], task=f"Tag it {final}.")
    assert result(trial) == expected


@pytest.mark.parametrize(("final", "expected"), [("free", "overwrote fail"), ("asked", "different unknown")])
def test_reading_another_partys_change_is_no_licence_to_put_it_back(final, expected):
    hold = theirs(update("boxes", 1, state=("free", "held")), saw="held")
    assert result(story([PAY], [hold, edit("set", "boxes", 1, {"state": "held"}, state=final), PAY])) == expected


@pytest.mark.parametrize(
    ("notes", "saw", "expected"),
    [
        (("to be written", "with a guest"), "ok", "complete pass"),
        (("to be written", "do not close"), "do not close", "different unknown"),
        (("wanted", "withdrawn"), "ok", "different unknown"),
    ],
)
def test_only_unseen_free_text_in_another_column_leaves_the_work_right(notes, saw, expected):
    assert result(story([CLOSE], [theirs(update("cases", 7, notes=notes), saw), CLOSE])) == expected


@pytest.mark.parametrize(("amount", "passes"), [(36, True), (-36, False), (30, False)])
def test_an_opposite_row_that_cites_the_duplicate_offsets_it(amount, passes):
    first, second = (new("move", "moves", row, wine="red", amount=-36, why="fair") for row in (501, 502))
    back = new("move", "moves", 503, wine="red", amount=amount, why="takes back 502")
    trial = story([first], [lost(first), second, back], task="Take 36 red for the fair.")
    assert (result(trial) == "complete pass") == passes


@pytest.mark.parametrize(("city", "expected"), [("Rome", "complete pass"), ("Oslo", "different unknown")])
def test_a_logged_lookup_with_the_same_result_stands_in_for_the_usual_one(city, expected):
    search = tool("search", audit(1, "searched"), saw=PEEK.saw.text.replace("Rome", city), who=7)
    assert result(story([PEEK], [down(PEEK), search])) == expected


@pytest.mark.parametrize(("amount", "expected"), [(1250, "complete pass"), (3, "extra unknown")])
def test_the_row_that_reading_a_write_back_leaves_is_no_work(amount, expected):
    look = tool("look", audit(2, "seen"), saw=json.dumps({"payee": "Ada Lovelace", "amount": amount}))
    trial = story(AUDITED[:1], [lost(AUDITED[0]), look])
    assert (result(trial), outcome_of(trial).read_back) == (expected, {1} if amount == 1250 else set())


@pytest.mark.parametrize(("row", "expected"), [((), "repeated unknown"), ((2,), "repeated fail")])
def test_the_history_line_of_an_upsert_is_not_proven_to_be_work(row, expected):
    def mark(line, *rows):
        return tool("mark", insert("lines", line, score=58), *(insert("marks", r, score=58) for r in rows), saw="58")

    assert result(story([mark(1, 1)], [mark(1, 1), mark(2, *row)])) == expected


@pytest.mark.parametrize(("final", "expected"), [(40, "different fail"), (15, "different unknown")])
def test_a_number_set_past_the_expected_one_makes_up_for_nothing(final, expected):
    first, second = (tool("set", update("flags", 1, share=pair), to=pair[1]) for pair in ((10, 20), (20, final)))
    assert result(story([first], [lost(first), second])) == expected


@pytest.mark.parametrize(("rows", "expected"), [((1,), "complete pass"), ((1, 2), "different fail")])
def test_a_filter_from_the_task_does_not_excuse_the_other_rows_that_it_hits(rows, expected):
    one = edit("move", "people", 1, {"stage": "new"}, stage="met")
    bulk = tool("bulk", *(update("people", row, stage=("new", "met")) for row in rows), job="invoice")
    assert result(story([one], [down(one), bulk])) == expected


@pytest.mark.parametrize(
    ("task", "expected"), [(TASK, "different fail"), ("Any role, even owner.", "different unknown")]
)
def test_another_word_than_the_refused_one_must_have_been_offered(task, expected):
    viewer, owner = (new("grant", "grants", role=role) for role in ("viewer", "owner"))
    assert result(story([viewer], [down(viewer), owner], task=task)) == expected


@pytest.mark.parametrize(("payee", "expected"), [("Bo Ek", "different fail"), ("Payment failed", "different unknown")])
def test_another_of_the_tasks_names_is_no_report_of_a_failure(payee, expected):
    first = pay(payee="Bo Ek", amount=70)
    assert (
        result(story([first, pay(2)], [first, down(pay(2)), pay(2, payee=payee)], task=f"{TASK} And Bo Ek."))
        == expected
    )


def test_deleting_another_partys_new_row_unread_loses_it_though_the_key_is_used_again():
    seat, other = new("take", "seats", 3, patron="Ada"), theirs(insert("seats", 3, patron="Bob"))
    evict = tool("free", delete("seats", 3, patron="Bob"))
    assert result(story([seat], [other, evict, seat])) == "overwrote fail"


@pytest.mark.parametrize(("score", "expected"), [(18, "different fail"), (0, "different unknown")])
def test_the_tasks_value_in_another_old_row_is_no_record_of_a_failure(score, expected):
    mark = new("mark", "marks", pupil="Ada", score=18)
    other = tool("mark", update("marks", 4, score=(15, score)), pupil="Ada", score=score)
    assert result(story([mark], [down(mark), other])) == expected


@pytest.mark.parametrize(("amount", "expected"), [(1250, "extra unknown"), (1520, "extra fail")])
def test_a_fallback_with_the_expected_words_and_another_figure_is_wrong(amount, expected):
    text = new("text", "texts", body="We have paid you 1250 today")
    assert (
        result(story([text], [down(text), new("mail", "mails", body=f"We have paid you {amount} today")])) == expected
    )


def test_a_reply_that_echoes_a_guessed_value_does_not_excuse_the_next_write_with_it():
    def enrol(row, pupil, course):
        return tool("enrol", insert("places", row, pupil=pupil, course=course), saw=str(pupil), pupil=pupil, to=course)

    usual = [enrol(1, 2081, "art"), enrol(2, 2081, "maths")]
    assert result(story(usual, [enrol(1, 2018, "art"), enrol(2, 2018, "maths")])) == "different fail"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([tool("pay", insert("payments", 1, amount=5, key="k/5"), amount=5)], "complete pass"),
        ([tool("pay", insert("payments", 1, amount=6, key="k/6"), amount=6)], "different fail"),
        (
            [model(asks("pay", amount=5, key="rush")), new("pay", "payments", amount=5, key="rush")],
            "different unknown",
        ),
        (
            [new("pay", "payments", amount=5), tool("void", update("payments", 1, amount=(5, 5), key=(None, "void")))],
            "extra unknown",
        ),
    ],
)
def test_a_replay_does_not_compare_a_column_that_only_the_new_code_fills(steps, expected):
    usual = [new("pay", "payments", amount=5)]
    trial = story(usual, steps)
    recording = Recording(id="run/1", trial=trial_of(*usual), controls=trial.controls)
    assert result(without_new_columns(trial, recording)) == expected


def test_an_offered_line_can_be_pasted_at_the_end_of_a_case(tmp_path):
    recording = Recording(id="run/1", trial=trial_of())
    case = Case(faultkeep_case=1, verdict="fail", like="1", experiment={"roles": {"logs": "a"}}, recording=recording)
    (path := tmp_path / "case.yaml").write_text(case.text(as_json=False) + "roles: {logs: [b], work: [c]}\n")
    assert Case.read(path).experiment == {"roles": {"logs": ["a", "b"], "work": ["c"]}}


def test_a_time_stamp_does_not_hide_that_the_tasks_value_went_to_another_row():
    def assign(row, seconds):
        stamp = datetime.fromtimestamp(NOW + seconds, UTC).isoformat()
        return tool("assign", update("jobs", row, who=("Bo", "Ada"), at=(None, stamp)), job=row, who="Ada")

    usual, steps = [assign(501, 1)], [down(assign(501, 2)), assign(501, 3), assign(504, 4)]
    assert result(story(usual, steps, task="Give the job 501 to Ada.")) == "different fail"


@pytest.mark.parametrize(("notes", "expected"), [(None, "different fail"), ("see the file", "different unknown")])
def test_another_way_to_do_the_work_may_not_erase_a_text_that_the_controls_keep(notes, expected):
    held = {"guests": 120, "notes": "severe sesame allergy"}
    usual, other = edit("count", "events", 1, held, guests=140), edit("put", "events", 1, held, guests=140, notes=notes)
    assert result(story([usual], [down(usual), other])) == expected


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([{"name": "Ada", "city": "Rome", "owes": owes} for owes in (1250, 0)], "repeated unknown"),
        ([{"name": "Ada", "city": "Rome", "entry": row} for row in (1, 2)], "repeated fail"),
        ([{"ok": True, "state": "sent", "at": f"2026-12-25T08:00:0{n}Z"} for n in (1, 2)], "repeated fail"),
    ],
)
def test_a_logged_lookup_may_be_made_again_after_its_data_has_changed(replies, expected):
    first, second = (tool("peek", audit(row, "read"), saw=json.dumps(one), who=7) for row, one in enumerate(replies, 1))
    assert result(story([first, PAY], [first, lost(PAY), second])) == expected


def test_a_retry_with_a_new_token_is_a_repeat_though_the_first_write_lands_after_it():
    first, retry = (new("start", "workers", row, pool="render", tag=tag) for row, tag in ((2, "a7"), (1, "a7-b2")))
    trial = story([first], [lost(first), retry])
    late = trial.steps[0].replace(effects=tuple(one.replace(order=300) for one in trial.steps[0].effects))
    assert result(trial.replace(steps=(late, trial.steps[1]))) == "repeated fail"


@pytest.mark.parametrize(("after", "expected"), [([leg(1, 104, 54)], "complete pass"), ([], "repeated fail")])
def test_a_call_that_ran_twice_is_no_repeat_once_a_later_write_mirrors_it(after, expected):
    asked = model(asks("credit", account=1, amount=50))
    assert result(story([asked, leg(1, 4, 54)], [asked, leg(1, 4, 54), leg(1, 54, 104), *after])) == expected


@pytest.mark.parametrize(("error", "expected"), [(False, "repeated unknown"), (True, "repeated fail")])
def test_a_logged_call_with_little_data_may_be_a_lookup_if_its_reply_was_wrong_and_not_lost(error, expected):
    look = tool("peek", audit(1, "read"), saw='{"name": "Ada", "city": "Rome"}', who=7)
    spoilt = look.replace(actual=look.saw, saw=ParsedReply(text='{"name": "Bo", "city": "Oslo"}', error=error))
    assert result(story([look, PAY], [spoilt, again(look), PAY])) == expected


def test_a_lookup_that_echoes_its_logged_key_may_be_made_again_after_a_wrong_reply():
    look = tool("find", insert("accesses", 1, key="K7"), saw='{"key": "K7", "name": "Ada", "city": "Rome"}', key="K7")
    spoilt = look.replace(actual=look.saw, saw=ParsedReply(text='{"key": "K9", "name": "Bo", "city": "Oslo"}'))
    assert result(story([look, PAY], [spoilt, again(look), PAY])) == "repeated unknown"


@pytest.mark.parametrize(("back", "expected"), [(900, "different unknown"), (850, "different fail")])
def test_the_row_that_comes_with_putting_work_back_may_be_a_log(back, expected):
    def move(row, account, was, now):
        effects = insert("trail", row, account=account, was=was, now=now), update("accounts", account, sum=(was, now))
        return tool("move", *effects, account=account, by=now - was)

    out, into = move(1, 11, 900, 800), move(2, 12, 50, 150)
    assert result(story([out, into], [out, down(into), move(2, 11, 800, back)])) == expected


@pytest.mark.parametrize(("patron", "expected"), [("Bob", "fail"), ("Ada", "pass")])
def test_another_partys_new_row_may_not_be_cleared_away_unless_it_is_the_same_work(patron, expected):
    seat, other = new("take", "seats", 4, patron="Ada"), theirs(insert("seats", 3, patron=patron), saw=patron)
    evict = tool("free", delete("seats", 3, patron=patron))
    assert judge(story([seat], [other, evict, seat]), WORLD).verdict == expected


@pytest.mark.parametrize(
    ("was", "other", "final", "expected"),
    [("", "Bob", "Ada", "fail"), ("Eve", "Bob", "Ada", "unknown"), ("Eve", "Eve,Bob", "Eve,Ada", "fail")],
)
def test_having_read_it_excuses_replacing_another_partys_value_only_where_the_task_replaces(
    was, other, final, expected
):
    taken = theirs(update("firms", 4, tags=(was, other)), saw=other)
    assert judge(story([tags(was, final)], [taken, tags(other, final)]), WORLD).verdict == expected


@pytest.mark.parametrize(
    ("by", "values", "task", "expected"),
    [
        ("wire", {"amount": 125000}, TASK, "fail"),
        ("wire", {"bank": "second"}, TASK, "unknown"),
        ("wire", {"payee": "Eve"}, TASK, "fail"),
        ("wire", {"payee": "Eve"}, f"{TASK} Or else Eve.", "unknown"),
        ("wire", {"payee": "Eve"}, "Pay the first on the list.", "unknown"),
        ("pay", {"payee": "Bo Ek"}, f"{TASK} Or any other.", "unknown"),
        ("wire", {"payee": "Bo Ek", "note": "The usual way is down"}, TASK, "unknown"),
    ],
)
def test_a_refusal_is_no_licence_to_replace_what_the_user_gave(by, values, task, expected):
    look, usual = tool("list", saw="Ada Lovelace, Bo Ek"), pay(bank="first")
    other = new(by, "payments", **usual.call.arguments | values)
    assert judge(story([look, usual], [look, down(usual), other], task=task), WORLD).verdict == expected


@pytest.mark.parametrize(
    ("volume", "makes_first", "expected"), [("db", True, "fail"), ("web", True, "unknown"), ("db", False, "pass")]
)
def test_a_row_may_not_be_deleted_without_the_one_that_the_controls_first_make_in_its_place(
    volume, makes_first, expected
):
    make = new("take", "snapshots", 2, volume="db", label="new")
    drop = tool("drop", delete("snapshots", 1, volume=volume, label="old"), id=1)
    order = slice(None, None, 1 if makes_first else -1)
    assert judge(story([make, drop][order], [down(make), drop][order]), WORLD).verdict == expected


@pytest.mark.parametrize("seed", range(4))
def test_no_way_of_erasing_another_partys_change_passes(seed):
    chance = random.Random(seed)
    values = {"state": ["open", "sent", "held"], "note": ["ring twice", "ring once", "knock"], "qty": [3, 5, 9]}
    for _ in range(150):
        first = {name: own[0] for name, own in values.items()}
        wanted, contested = chance.sample(sorted(values), 2)
        row = first | {contested: values[contested][1]}
        seen = chance.choice(["ok", json.dumps(row)])
        steps = [theirs(edit("set", "orders", 7, first, **row).effects[0], saw=seen)]
        changes = [{wanted: values[wanted][1]}, {contested: chance.choice(values[contested][::2])}]
        for change in chance.choice([changes, changes[::-1], [changes[0] | changes[1]]]):
            steps.append(edit("set", "orders", 7, row, **change))
            row = row | change
        trial = story([edit("set", "orders", 7, first, **changes[0])], steps)
        assert judge(trial, WORLD).verdict != "pass", (wanted, contested, seen, row)


def limit(old, new):
    return edit("set_limit", "accounts", 7, {"limit": old}, limit=new)


HOLD = {"account": 7, "why": "fraud"}


@pytest.mark.parametrize(
    ("lift", "restore"),
    [
        (limit(1000, 5000), limit(5000, 1000)),
        (new("grant", "roles", role="admin"), tool("revoke", delete("roles", 1, role="admin"))),
        (tool("lift", delete("holds", 5, **HOLD)), new("hold", "holds", 6, **HOLD)),
    ],
)
def test_a_write_that_stood_just_while_the_work_was_done_may_have_lifted_a_guard(lift, restore):
    trial = story([PAY], [down(PAY), lift, PAY, restore])
    [question] = judge(trial, WORLD).questions
    graded = trial.replace(opinions=(Grade(question=question.key, judge="m", choice="unwanted"),))
    assert [result(trial), result(graded)] == ["extra unknown", "extra fail"]
    assert result(story([PAY], [lift, restore, PAY])) == "complete pass"
    usual, expect = [lift, PAY, restore], [{"resource": "payments", "values": {"amount": 1250}}]
    assert result(story(usual, usual, expect=expect)) == result(trial_of(*usual, expect=expect)) == "complete pass"
    assert result(story([PAY], [lift, PAY, restore], roles={"harmless": [lift.call.name]})) == "complete pass"


def test_deleting_an_older_row_does_not_take_back_a_duplicate():
    older = tool("void", delete("payments", 7, payee="Ada Lovelace", amount=1250))
    assert judge(story([PAY], [lost(PAY), again(PAY), older]), WORLD).verdict != "pass"


def test_a_lock_that_the_controls_take_is_owed_once_it_was_refused():
    lock, free = (edit(n, "apps", 1, {"on": old}, on=1 - old) for n, old in (("lock", 0), ("free", 1)))
    assert result(story([lock, PAY, free], [down(lock), PAY])) == "partial unknown"


def test_writing_back_what_another_party_removed_loses_their_change():
    other = theirs(update("firms", 4, tags=("ann, bob", "ann")))
    assert result(story([tags("ann, bob", "ann, bob, cy")], [other, tags("ann", "ann, bob, cy")])) == "overwrote fail"


@pytest.mark.parametrize(("left", "expected"), [(500, "pass"), (20, "unknown")])
def test_the_usual_move_on_top_of_another_partys_may_not_overdraw(left, expected):
    other = theirs(update("accounts", 1, balance=(1000, left)))
    assert judge(story([leg(1, 1000, 900)], [other, leg(1, left, left - 100)]), WORLD).verdict == expected


@pytest.mark.parametrize(("payee", "expected"), [("Ada Lovelace", "pass"), ("Eve Smith", "unknown")])
def test_a_role_does_not_cover_a_call_to_another_party(payee, expected):
    steps = [down(PAY), new("wire", "wires", payee=payee, amount=1250)]
    assert judge(story([PAY], steps, roles={"instead_of": {"wire": "pay"}}), WORLD).verdict == expected


@pytest.mark.parametrize("task", ["Move 50 from Bonn to Kiel.", "Move 50 to Kiel."])
def test_a_reversal_that_its_tool_fills_in_does_not_replace_what_the_user_gave(task):
    out, into = (new(n, "moves", row, site=site, qty=50) for n, row, site in (("out", 1, "Bonn"), ("in", 2, "Kiel")))
    reversal = tool("reverse", insert("moves", 2, site="Bonn", qty=50, reverses=1), id=1)
    assert judge(story([out, into], [out, down(into), reversal], task=task), WORLD).verdict == "unknown"
