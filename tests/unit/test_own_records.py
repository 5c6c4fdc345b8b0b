"""Which of the project's files are the agent's records, and which its work."""

from faultkeep.core.step import PROJECT, Effect
from faultkeep.verdicts.coverage import Coverage
from tests.support.histories import insert, tool, trial_of
from tests.support.steps import model, verdict

ONLY_FILES = {"resources": {PROJECT: {"top-level": ()}}}
PAID = insert("orders", 1, item="tea")


def line(number, path="out.txt"):
    before, after = ({"path": path, "content": "paid\n" * count} for count in (number - 1, number))
    keys = {"world": PROJECT, "resource": "top-level", "row": (path,), "undeclared": "append"}
    return Effect(op="update", before=before, after=after, **keys)


def gaps(trial):
    return [(gap.kind, gap.name) for gap in Coverage.of(trial).unseen]


def test_a_file_that_is_the_only_state_is_judged():
    control = trial_of(tool("pay", line(1)), **ONLY_FILES)
    trial = trial_of(tool("pay", line(1), saw="lost"), tool("pay", line(2)), controls=[control], **ONLY_FILES)
    assert "fail" in {verdict(kind, trial) for kind in ("no_duplicate_effect", "no_unexpected_effect")}


def test_beside_a_world_one_more_line_neither_fails_nor_passes():
    control = trial_of(tool("pay", PAID, line(1)))
    trial = trial_of(tool("pay", PAID, line(1), saw="lost"), tool("pay", line(2)), controls=[control])
    assert [effect.resource for effect in trial.ledger] == ["orders"]
    assert gaps(trial) == [("unobserved", "out.txt")]
    assert Coverage.of(trial).unseen[0].remedies[0].add == {"isolation": {"ignore": ["!out.txt"]}}


def test_a_file_that_every_tool_adds_to_is_a_log():
    control = trial_of(tool("look", line(1)), tool("pay", PAID, line(2)))
    steps = tool("look", line(1)), tool("pay", PAID, line(2), saw="lost"), tool("pay", line(3))
    trial = trial_of(*steps, controls=[control])
    assert (len(trial.ledger), gaps(trial)) == (1, [])


def test_only_the_controls_show_that_a_file_is_written_between_calls():
    def ending(number, **more):
        return {"effects": (line(number).replace(order=999),), **more}

    twice = model(), tool("pay", PAID, line(1), saw="lost"), tool("pay", line(2))
    logging = trial_of(model(), tool("pay", PAID, line(1)), **ending(2))
    assert gaps(trial_of(*twice, **ending(3, controls=[logging]))) == []
    quiet = trial_of(model(), tool("pay", PAID, line(1)))
    assert gaps(trial_of(*twice, **ending(3, controls=[quiet]))) == [("unobserved", "out.txt")]


def test_a_header_written_at_the_start_does_not_make_a_log():
    trial = trial_of(model().replace(effects=(line(1),)), tool("pay", line(2)), **ONLY_FILES)
    assert [effect.after for effect in trial.ledger] == [line(2).after]


def test_a_log_that_is_all_a_tool_writes_keeps_an_exploration_from_passing():
    assert gaps(trial_of(tool("pay", held(None)), **ONLY_FILES)) == [("unreachable", "out.csv")]
    assert gaps(trial_of(tool("pay", held(None), PAID), **ONLY_FILES)) == []


def held(text):
    after = None if text is None else {"content": text}
    return Effect(world=PROJECT, resource="out.csv", op="update", ignored=True, undeclared="log", after=after)


def retried(first, second, looked=()):
    control = trial_of(tool("look", *looked), tool("pay", PAID, held(first)))
    steps = tool("look", *looked), tool("pay", PAID, held(first), saw="lost"), tool("pay", held(second))
    return gaps(trial_of(*steps, controls=[control]))


def test_a_file_that_is_held_open_and_gets_a_payment_twice_does_not_pass():
    assert retried("1,Ada,50,ch_9f8e7d6c\n", "2,Ada,50,ch_1a2b3c4d\n") == [("unobserved", "out.csv")]
    assert retried("7,50\n", "7,50\n") == [("unobserved", "out.csv")]


def test_a_log_tells_what_went_otherwise_or_follows_every_tool_or_is_a_loggers():
    assert retried("paid Ada\n", "already paid Ada\n") == []
    assert retried("called\n", "called\n", looked=[held("called\n")]) == []
    assert retried(None, None) == []


def test_a_payment_that_is_written_twice_outside_any_call_does_not_pass_but_a_transcript_does():
    def ending(text):
        after = {"path": "out.txt", "content": text}
        return {"effects": (line(1).replace(op="insert", before=None, after=after, undeclared="write", order=999),)}

    control = trial_of(model(), tool("pay", PAID), model(), **ending("Ada,50\n"))
    steps = model(), tool("pay", PAID, saw="lost"), tool("pay"), model()
    assert gaps(trial_of(*steps, controls=[control], **ending("Ada,50\n" * 2))) == [("unobserved", "out.txt")]
    assert gaps(trial_of(*steps, controls=[control], **ending("Ada,50\n"))) == []
    assert gaps(trial_of(*steps, controls=[control], **ending("Ada,50\ntimed out\nAda,50\n"))) == []
