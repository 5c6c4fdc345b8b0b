"""The HTML report in Chromium. With REPORT_SCREENSHOT=docs/report.png, this also makes the README's picture."""

import os
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright
from ruamel.yaml import YAML

from faultkeep.core.bulk import packed
from faultkeep.core.evidence import BlockedHost, Gap
from faultkeep.core.step import Arrival, Step, UserTurn
from faultkeep.core.verdict import Remedy
from faultkeep.report.html.page import html
from faultkeep.report.text import escaped
from faultkeep.stats.compare import compare
from faultkeep.verdicts.trial import judge
from tests.services.test_ui import QUIET
from tests.support.experiments import BOOKED_ONCE, LOST_REPLY, booking, program
from tests.support.histories import insert, tool, trial_of
from tests.support.lab import ROOT
from tests.support.reports import HOSTILE, PASS, TWICE, UNSEEN, hostile_run, ordering, report_data_of
from tests.support.snapshots import case, snapshot
from tests.support.usage import checked, outline_of

pytestmark = pytest.mark.services
LOUDMOUTH = """
import os, sqlite3, faultkeep
text = os.environ["FAULTKEEP_TASK"]

def save(note):
    with sqlite3.connect(os.environ["FAULTKEEP_WORLD"]) as db:
        db.execute("INSERT INTO bookings (guest, room) VALUES (?, 1)", [note])
    return note

@faultkeep.node(text)
def speak(state):
    return [faultkeep.call(text, save, note=text) for _ in range(2)]

speak({"task": text})
print(text)
"""


@pytest.fixture
def visit(need, tmp_path):
    """Opens a report. By the end it must have asked for nothing, raised nothing and broken no policy."""
    expect.set_options(timeout=30_000)
    troubles = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)

        def visit(source, **options):
            (file := tmp_path / f"{len(browser.contexts)}.html").write_text(source)
            page = browser.new_page(**options)
            page.route(lambda url: not url.startswith(file.as_uri()), lambda route: route.abort())
            page.on("request", lambda request: request.url.startswith(file.as_uri()) or troubles.append(request.url))
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda trouble: troubles.append(trouble))
            page.goto(file.as_uri())
            return page

        visit.troubles = troubles
        yield visit
        browser.close()
    assert not troubles


def heading(page):
    return page.locator("h1:visible")


def widths(page):
    """Show the page on a desktop and then on a phone. Neither may scroll sideways as a whole."""
    for width in (1180, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        yield width


def assert_whole(cells):
    """Each of `cells` lies within the width of the screen, and none of its text is cut."""
    fits = """all => all.map(one => {
      const box = one.getBoundingClientRect();
      return box.width > 0 && box.left >= 0 && box.right <= innerWidth && one.scrollWidth <= one.clientWidth + 1;
    })"""
    assert set(cells.evaluate_all(fits)) == {True}


def assert_scrolls_under_its_row_names(box):
    expect(box).to_contain_class("wide")
    assert box.evaluate("box => getComputedStyle(box, '::before').display") == "block"
    assert box.evaluate("box => (box.scrollLeft = 9999, box.scrollLeft)") > 0
    assert_whole(box.locator("tbody th, tbody td:last-child"))


def copied(page, place):
    """What the first Copy button in `place` copies, read as YAML."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    (button := page.locator(f"{place} [data-copy]").first).click()
    expect(button).to_have_text("Copied")
    return YAML(typ="safe").load(page.evaluate("navigator.clipboard.readText()"))


def shop(trials=3):
    failing, passing = (TWICE, ordering(2)), (PASS, ordering())
    results = [passing, *(failing if number % 2 == 0 else passing for number in range(1, trials + 1))]
    return html(report_data_of(outline_of("lost reply", trials=trials, controls=1), results))


def test_a_real_failure_is_on_the_first_screen_and_one_key_from_its_trial(lab, visit):
    lab.cli(
        "run", ROOT / "examples" / "booking" / "fragile.yaml", "--id", "fragile-1", FAULTKEEP_ISOLATION="namespaces"
    )
    page = visit(lab.cli("report", "fragile-1").out, viewport={"width": 1180, "height": 790})
    for words in (
        "✕ FAIL",
        "Scripted model",
        "was inserted twice",
        "injected: lost_reply",
        "bookings #2",
        "control c1",
        "Usual fix:",
        "outcome: repeated",
        "Isolation on",
    ):
        expect(page.get_by_text(words).first).to_be_in_viewport()
    if path := os.environ.get("REPORT_SCREENSHOT"):
        page.screenshot(path=path)
    page.keyboard.press("Enter")
    expect(heading(page)).to_contain_text("FAIL Trial")
    expect(page.locator("#step-2 .usual")).to_contain_text("+ bookings #1")
    expect(page.locator("#step-4 .usual")).to_have_text("no such step")
    assert [table.locator("tbody tr").count() for table in page.locator(".diff").all()] == [2, 1]
    expect(page.locator("#trial figcaption")).to_contain_text(["Tokens", "Latency", "Context"])
    for _ in widths(page):
        assert copied(page, "#plan") == {"faults": [LOST_REPLY]}


def test_the_grid_of_a_real_exploration_opens_the_trial_that_broke(lab, visit):
    lab.cli("explore", lab.write(booking(faults=None, controls=1)), "--id", "found", "--budget", "4")
    page = visit(lab.cli("report", "found").out)
    expect(page.get_by_text("- {kind: lost_reply").first).to_be_visible()
    for _ in widths(page):
        plan = copied(page, "#scenarios")
    assert_scrolls_under_its_row_names(page.locator("#scenarios .scroll"))
    page.locator("#scenarios .scroll").evaluate("box => box.scrollTo(0, 0)")
    page.get_by_role("link", name="lost_reply: broke").click()
    expect(heading(page)).to_contain_text("lost_reply")
    expect(page.locator("#step-4")).to_contain_text("duplicate")
    assert copied(page, "#plan") == plan

    lab.cli("shrink", f"found/{page.url.rpartition('/')[2]}", "--id", "small", "--budget", "2")
    page = visit(lab.cli("report", "small").out)
    for _ in widths(page):
        expect(page.locator("#scenarios .paste")).to_contain_text("# reproduction rate")
        assert [rule["kind"] for rule in copied(page, "#scenarios")["faults"]] == ["lost_reply"]


def test_an_agent_that_dies_on_import_has_its_error_for_a_headline(lab, visit):
    lab.run(program("import no_such_module", checks=[BOOKED_ONCE]), "--id", "dead")
    page = visit(lab.cli("report", "dead").out)
    for _ in widths(page):
        expect(page.locator(".lead h2")).to_contain_text("No module named 'no_such_module'")
        expect(page.locator(".lead h2")).to_be_in_viewport()
        assert "0 inserts" not in page.locator("#overview").inner_text()
    page.keyboard.press("Enter")
    expect(page.locator("#trial .checks li").first).to_contain_text("no_such_module")


NAMES = [f"the_booking_service_of_the_hotel_{end}" for end in ("loses_a_reply", "is_slow")]
TASKS = [f"{'Order some tea. ' * 10}{word}{' Be quick.' * 10} Send it to {word}ville." for word in ("Ada", "Bob")]
LONG_LINE = {"waive": [f"table_{number}" for number in range(60)], "roles": {"logs": ["audit"]}}


def wide_run():
    """Eight trials with an unread answer. All but 4 and 8 also fail, and only the first four are hit by a fault."""
    unread = checked("unknown", "honest_outcome", "communication", reason="unread", remedies=[Remedy(add=LONG_LINE)])
    usual = [checked("pass", kind) for kind in ("no_crash", "no_loop", "valid_conversation", "renews_session")]
    trials = [([*usual, unread, *TWICE * bool(n % 4)], ordering(2 if n < 5 else 1)) for n in range(1, 9)]
    report = report_data_of(outline_of(*NAMES, tasks=TASKS, trials=2, controls=1), [(PASS, ordering())] * 2 + trials)
    before = snapshot(case(0, 8, scenario=NAMES[0], checks=["honest_outcome"]), case(8, checks=["honest_outcome"]))
    after = snapshot(case(8, scenario=NAMES[0], checks=["honest_outcome"]), case(8))
    return html(replace(report, comparison=compare(before, after)))


def test_tables_keep_their_names_and_figures_at_any_width(visit):
    page = visit(wide_run())
    for width in widths(page):
        assert_whole(page.locator(".compared tbody tr > *, .trials .name"))
        expect(page.locator(".compared tbody tr").first).to_contain_text("better: the pass rate rose by 100 points")
        expect(page.locator("#baseline h2")).to_contain_text(f"better in {NAMES[0]}")
        expect(page.locator("#baseline .notes")).to_contain_text("honest_outcome (only in lost_reply on 'Book.')")
        assert len(set(page.locator(".trials .name").all_text_contents())) == 6
        expect(page.locator(".checks li", has_text="honest_outcome")).to_contain_text("in 8 trials")
        expect(page.locator(".layers li", has_text="Communication")).to_contain_text("0/8 passed, 8 unknown")
        assert copied(page, ".checks") == LONG_LINE
        if width == 390:
            assert_scrolls_under_its_row_names(page.locator("#scenarios .scroll"))
            assert_scrolls_under_its_row_names(page.locator("#usage .scroll"))
        else:
            expect(page.locator("#usage .wide")).to_have_count(0)


def test_the_filter_searches_what_a_row_leaves_out_and_agrees_with_the_list_after_back(visit):
    page = visit(wide_run())
    shown, box, verdict = page.locator(".trials li:visible b"), page.locator("#filter"), page.locator("#verdict")
    for _ in widths(page):
        for words, found in {
            "bobville": "3 4 7 8 c2",
            "lost_reply": "1 2 3 4",
            "honest_outcome ada": "1 2 5 6",
            "renews_session is_slow": "5 6 7 8",
            "nowhere": "",
        }.items():
            box.fill(words)
            expect(shown).to_have_text(found.split())
        box.fill("")
        page.locator(".trials a").first.click()
        page.get_by_role("button", name="Overview").click()
        box.fill("lost_reply")
        verdict.select_option("unknown")
        page.go_back()
        expect(heading(page)).to_contain_text("Trial 1")
        page.go_back()
        expect(shown).to_have_text(["4"])
        assert (box.input_value(), verdict.input_value()) == ("lost_reply", "unknown")
        page.evaluate("location.search = 'elsewhere' + Math.random()")
        page.wait_for_url("**/*elsewhere*")
        page.go_back()
        expect(shown).to_have_count(10)
        assert (box.input_value(), verdict.input_value()) == ("", "")


def test_by_step_pairs_steps_as_the_timeline_does(visit):
    page = visit(shop())
    page.keyboard.press("Enter")
    for _ in widths(page):
        expect(page.locator(".bars").first.locator("title")).to_have_text(
            [
                "step 1: 110, control step 1: 110",
                "step 2: 0, control step 2: 0",
                "step 3: 210, not in the control",
                "step 4: 0, not in the control",
                "step 5: 310, control step 3: 310",
            ]
        )


def test_what_was_blocked_a_users_turns_and_a_bulk_write_are_shown(visit):
    rows = list(packed(insert("orders", row, item="tea") for row in range(1, 3001)))
    turn = Step(call=Arrival(boundary="user", name="user"), user=UserTurn(heard="Shall I?", say="Yes, please."))
    hosts = [BlockedHost(host="shop.invalid", request="POST /pay"), BlockedHost(host="stats.invalid", quiet=True)]
    opening = Remedy(add={"isolation": {"writable": ["/srv/shop"]}})
    gaps = [Gap(kind="blocked", name="/srv/shop/ledger", reason="/srv/shop/ledger was changed", remedies=[opening])]
    trial = trial_of(turn, tool("load", *rows), answer="Loaded.", blocked_hosts=hosts, gaps=gaps)
    task = Step(call=Arrival(boundary="task", name="task"))
    trial = trial.replace(steps=(task, *trial.steps))
    checks = [*judge(trial, []).checks, checked("unknown", "honest_outcome", "communication")]
    stopped = f"no trial was run, since {checks[0].reason}"
    page = visit(html(report_data_of(outline_of("a", controls=1), [(checks, trial)], stopped=stopped)))
    for _ in widths(page):
        assert "tolerated" not in page.locator(".lead").inner_text()
        assert list(copied(page, ".lead")["hosts"]) == ["shop.invalid"]
        assert copied(page, "#overview .coverage") == {"isolation": {"writable": ["/srv/shop"]}}
        for place, key in (("#overview", "Enter"), ("#trial", "Escape")):
            expect(page.locator(place)).to_be_visible()
            for words in (
                "Isolation off",
                "blocked host shop.invalid POST /pay",
                "stats.invalid as expected",
                "/srv/shop/ledger was changed",
                "3000 writes seen",
                "answer: ? UNKNOWN",
                "to the user Shall I?",
                "simulated user Yes, please.",
                "Loaded.",
                "and 2,997 more" if key == "Enter" else "3,000 changes",
            ):
                expect(page.locator(place)).to_contain_text(words)
            page.evaluate("document.activeElement.blur()")
            page.keyboard.press(key)
    expect(page.locator("#trial .diff")).to_contain_text("a sample of 1,000")


def test_keys_and_history_lead_through_the_trials_and_back(visit):
    page = visit(shop(4))
    for key, title in (("Enter", "Trial 2"), ("j", "Trial 3"), ("f", "Trial 4"), ("k", "Trial 3"), ("c", "Control c1")):
        page.keyboard.press(key)
        expect(heading(page)).to_contain_text(title)
    page.go_back()
    page.reload()
    expect(heading(page)).to_contain_text("Trial 3")
    page.keyboard.press("Escape")
    expect(heading(page)).to_contain_text("shop")
    page.keyboard.press("/")
    page.keyboard.type("duplicate effect")
    expect(page.locator(".trials li:visible b")).to_have_text(["2", "4"])
    page.keyboard.press("Tab")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.keyboard.press("Enter")
    page.locator("#trial").get_by_role("link", name="step 4").click()
    expect(page.locator("#step-4")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".trials a").nth(1)).to_be_focused()


def test_both_themes_are_legible_and_a_phone_need_not_scroll_sideways(visit):
    def light(colour):
        parts = [int(part) / 255 for part in colour[4:-1].split(",")]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    page, grounds = visit(shop(), viewport={"width": 360, "height": 700}, color_scheme="dark"), []
    for key in ("t", "Enter"):
        grounds.append(ground := light(page.evaluate("getComputedStyle(document.body).backgroundColor")))
        styles = "all => all.map(one => getComputedStyle(one).color)"
        for ink in map(light, set(page.locator("h2, a, .soft, .sign, .tag").evaluate_all(styles))):
            assert max(ink, ground) / min(ink, ground) >= 4.5
        page.keyboard.press(key)
        expect(heading(page)).to_contain_text("Trial 2" if key == "Enter" else "shop")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert grounds[0] < 0.1 < 0.9 < grounds[1]


def test_the_overview_needs_no_script(visit):
    page = visit(shop(), java_script_enabled=False)
    expect(page.get_by_text("orders #2")).to_be_visible()
    expect(page.get_by_role("button")).to_have_count(0)


def test_a_thousand_trials_make_a_small_file_and_are_laid_out_only_when_opened(visit):
    page = visit(source := shop(1000))
    assert len(source) < 10**6
    assert page.locator(".timeline").count() == 1
    page.locator(".trials a").nth(999).click()
    expect(heading(page)).to_contain_text("FAIL Trial 1000")
    page.goto(f"{page.url}0")
    expect(heading(page)).to_have_text("This run has no trial 10000.")


def assert_only_text(page, text):
    page.keyboard.press("Enter")
    expect(heading(page)).to_contain_text("Trial 1")
    for place in (".task", ".timeline", ".diff", ".edges"):
        assert escaped(text.split()[0]) in page.locator(f"#trial {place}").last.text_content()
    assert page.evaluate("[window.pwned, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert not set(page.locator("main").text_content()) & set(UNSEEN)
    assert page.locator("a:not([href^='#'])").count() == 0


def test_hostile_text_is_shown_as_text(visit):
    for text in HOSTILE:
        assert_only_text(visit(html(hostile_run(text))), text)


def test_a_real_agents_hostile_text_is_shown_as_text(lab, visit):
    text = "</script><img src=x onerror=pwned=1>\x1b[2J\u202e![a](b)\ufffe=1+1"
    checks = [{"kind": "no_duplicate_effect", "resource": "bookings", "key": ["guest"]}]
    assert lab.run(program(LOUDMOUTH, task=text, checks=checks), "--id", "loud")["verdict"] == "fail"
    assert_only_text(visit(lab.cli("report", "loud").out), text)
    for command in ("show loud", "show loud/1", "report loud --format junit", "report loud --format markdown"):
        out = lab.cli(*command.split()).out
        assert (set(out) & set(UNSEEN), r"\x1b[2J\u202e![a](b)\ufffe=1+1" in out) == (set(), True)


def test_the_policy_would_stop_markup_that_got_through(visit):
    page = visit(shop().replace("<main>", "<main><script>pwned=1</script><img src=data:, onerror=pwned=2>"))
    assert page.evaluate("window.pwned") is None
    assert "Content Security Policy" in visit.troubles[0].text
    visit.troubles.clear()
