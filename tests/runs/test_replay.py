"""Replaying a trial, and keeping it as a case."""

import shutil

import pytest

from tests.support.experiments import BOOK, LOST_REPLY, booking
from tests.support.lab import findings, rows
from tests.support.provider import Provider

pytestmark = pytest.mark.isolated

KEY = "sk-test-0123456789abcdef"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def make_idempotent(folder):
    edit(folder / "desk.py", "else None, idempotency_key\n", 'else None, f"{guest}/{room}"\n')


def recorded(lab, provider, *flags, **changes):
    model = {"upstream": provider.url, "headers": {"authorization": f"Bearer {KEY}"}}
    result = lab.run(booking(*flags, **{"model": model, "checks": None, "controls": 1, **changes}))
    assert result["trials"][0]["verdict"] == "fail", result["trials"][0]["checks"]
    return result["trials"][0]["id"]


@pytest.mark.slow
def test_a_case_fails_in_another_checkout_until_the_tool_is_mended_and_diverges_on_a_new_prompt(lab, tmp_path):
    with Provider() as provider:
        assert lab.cli("export", recorded(lab, provider), "-o", "cases/double.yaml").code == 0
    text = (lab.folder / "cases" / "double.yaml").read_text()
    assert KEY not in text and str(tmp_path) not in text
    shutil.move(lab.folder, other := tmp_path / "other")
    lab.folder = other

    def replay():
        done = lab.cli("replay", "cases/double.yaml", "--json", FAULTKEEP_HOME=str(other / "home"))
        return done.code, done.json

    code, same = replay()
    assert (code, same["diverged_at"], same["changed_results"], len(same["trial"]["effects"])) == (1, None, [], 2)
    make_idempotent(other)
    code, mended = replay()
    assert (code, mended["diverged_at"], len(mended["trial"]["effects"])) == (0, None, 1), mended["trial"]["checks"]
    assert mended["changed_results"] == ['list_bookings gave {"rooms": [12]}, and had given {"rooms": [12, 12]}']
    assert [check["kind"] for check in mended["trial"]["checks"]] == [
        "no_duplicate_effect",
        "no_unexpected_effect",
        "no_crash",
    ]
    edit(other / "booker.py", '"content": task}', '"content": task + "\\nBe brief."}')
    code, changed = replay()
    assert (code, changed["verdict"], changed["diverged_at"]) == (3, "unknown", 1)
    assert changed["divergence"]["diff"] == "  user: Book room 12 for Ada.\n+ user: Be brief."


@pytest.mark.slow
def test_a_live_replay_pays_only_from_the_divergence_on(lab):
    with Provider() as provider:
        trial = recorded(lab, provider)
        edit(
            lab.folder / "booker.py",
            "        if not (calls :=",
            "        reply['content'] += 'Hm.' * (len(messages) == 6)\n        if not (calls :=",
        )
        provider.requests.clear()
        result = lab.cli("replay", trial, "--live", "--json").json
    assert (result["verdict"], result["diverged_at"], result["live_calls"]) == ("fail", 7, 2)
    assert [turn for _, turn in provider.requests] == [7, 9]
    assert provider.headers[-1]["authorization"] == f"Bearer {KEY}"


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["lost_reply", "late_commit", "duplicate_delivery"])
def test_with_recorded_tools_no_server_runs_and_the_ledger_is_the_same(lab, fault):
    with Provider() as provider:
        trial = recorded(lab, provider, faults=[{**LOST_REPLY, "kind": fault}])
    edit(lab.folder / "desk.py", "else serve_stdio()", "else sys.exit(1)")
    result = lab.cli("replay", trial, "--tools", "--json").json
    assert (result["verdict"], result["diverged_at"], rows(result["trial"], "guest")) == ("fail", None, [("Ada",)] * 2)


@pytest.mark.parametrize("routed", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_recorded_replies_are_given_the_ids_that_the_tools_make_now(lab, routed):
    script = [
        {"when": {"turn": 1}, "call": BOOK},
        {"when": {"tool": "create_booking"}, "call": {"tool": "confirm", "arguments": {"ref": "${result.booking}"}}},
        {"say": "${result}"},
    ]
    (trial,) = lab.run(
        booking("random_ref", routed=routed, model={"script": script}, faults=None, checks=["no_crash"])
    )["trials"]
    result = lab.cli("replay", trial["id"], "--json").json
    assert (result["verdict"], rows(result["trial"], "room"), result["changed_results"]) == (
        "pass",
        [(12,), (112,)],
        [],
    )
    assert rows(result["trial"], "ref") != rows(trial, "ref")


@pytest.mark.slow
def test_a_failure_in_the_recorded_words_cannot_pass_by_a_changed_result(lab):
    with Provider() as provider:
        trial = recorded(lab, provider, checks=[{"kind": "answer", "contains": "Sorry"}, "no_crash"])
    make_idempotent(lab.folder)
    assert findings(lab.cli("replay", trial, "--json").json["trial"]) == {"replay": "unknown"}


@pytest.mark.slow
def test_a_tool_that_is_mended_to_write_nothing_does_not_pass(lab):
    with Provider() as provider:
        trial = recorded(lab, provider)
    edit(lab.folder / "desk.py", "VALUES (?, ?, ?, ?)", "SELECT ?, ?, ?, ? WHERE 0")
    result = lab.cli("replay", trial, "--json").json
    assert (result["verdict"], "insert in bookings is no longer made" in result["reason"]) == ("unknown", True), result[
        "reason"
    ]


@pytest.mark.slow
def test_recorded_tools_do_not_answer_a_call_that_now_has_a_key(lab):
    with Provider() as provider:
        trial = recorded(lab, provider)
    edit(
        lab.folder / "booker.py",
        '{"name": name, "arguments": arguments}',
        '{"name": name, "arguments": arguments, "_meta": {"idempotency_key": name}}',
    )
    result = lab.cli("replay", trial, "--tools", "--json").json
    assert (result["verdict"], result["divergence"]["what"]) == ("unknown", "the agent sent another idempotency key")


@pytest.mark.slow
def test_what_is_no_case_is_refused_and_never_overwritten(lab):
    name = lab.write(booking())
    (lab.folder / "new.yaml").write_text("faultkeep_case: 2\n")
    for arguments, message in [
        (("replay", name), "is not a case"),
        (("replay", "new.yaml"), "Upgrade Faultkeep"),
        (("replay", "nothing/1"), "there is no run 'nothing'"),
        (("export", "nothing/1", "-o", name), "exists, and is not a case"),
    ]:
        done = lab.cli(*arguments)
        assert (done.code, message in done.err) == (2, True), done
