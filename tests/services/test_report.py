"""The HTML report in Chromium. With REPORT_SCREENSHOT=docs/report.png, this also makes the README's picture."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from faultkeep.report.html.page import html
from faultkeep.report.text import escaped
from tests.services.test_ui import QUIET
from tests.support.experiments import booking, program
from tests.support.lab import ROOT
from tests.support.reports import HOSTILE, PASS, TWICE, UNSEEN, hostile_run, ordering, report_data_of
from tests.support.usage import outline_of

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


def shop(trials=3):
    failing, passing = (TWICE, ordering(2)), (PASS, ordering())
    results = [passing, *(failing if number % 2 == 0 else passing for number in range(1, trials + 1))]
    return html(report_data_of(outline_of("lost reply", trials=trials, controls=1), results))


def test_a_real_failure_is_on_the_first_screen_and_one_key_from_its_trial(lab, visit):
    lab.cli("run", ROOT / "examples" / "booking" / "fragile.yaml", "--id", "fragile-1")
    page = visit(lab.cli("report", "fragile-1").out, viewport={"width": 1180, "height": 790})
    for words in (
        "✕ FAIL",
        "Scripted model",
        "was inserted twice",
        "injected: lost_reply",
        "bookings #2",
        "control c1",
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


def test_the_grid_of_a_real_exploration_opens_the_trial_that_broke(lab, visit):
    lab.cli("explore", lab.write(booking(faults=None, controls=1)), "--id", "found", "--budget", "4")
    page = visit(lab.cli("report", "found").out)
    expect(page.get_by_text("- {kind: lost_reply").first).to_be_visible()
    page.get_by_role("link", name="lost_reply: broke").click()
    expect(heading(page)).to_contain_text("lost_reply")
    expect(page.locator("#step-4")).to_contain_text("duplicate")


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
