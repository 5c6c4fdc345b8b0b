"""Reading a run in the Temporal UI. With SCREENSHOT=docs/temporal-ui.png, this also makes the docs' picture."""

import os
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.experiments import booking
from tests.support.lab import ROOT, until

pytestmark = pytest.mark.services
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def test_a_run_can_be_found_and_read_in_the_ui(alone, need):
    up = alone.start("up")
    ui = until(lambda: re.search(r"Temporal UI: (\S+)", up.err), "the UI")[1]
    done = alone.cli("run", ROOT / "examples" / "booking" / "fragile.yaml", "--id", "fragile-1", "--json")
    link, verdicts = (
        re.search(r"http\S+", done.err)[0],
        {trial["id"]: trial["verdict"] for trial in done.json["trials"]},
    )
    failed = next(name for name, verdict in verdicts.items() if verdict == "fail")
    hostile = "![x](http://127.0.0.1:9/x.png) **b** <i>i</i>"
    alone.run(booking(task=hostile), "--id", "hostile")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1400, "height": 1120})
        page.route(lambda url: not url.startswith(ui), lambda route: route.abort())

        def shown(text):
            """The UI puts summaries in frames of their own."""
            page.wait_for_timeout(100)
            return any(frame.get_by_text(text).count() for frame in page.frames if not frame.is_detached())

        page.goto(link)
        expect(page.get_by_role("heading", name="fragile-1")).to_be_visible()

        query = 'FaultkeepExperiment="fragile" AND FaultkeepVerdict="fail" AND WorkflowType="faultkeep.trial"'
        page.goto(f"{ui}/namespaces/default/workflows?query={quote(query)}")
        expect(page.get_by_text(failed, exact=True).first).to_be_visible()
        assert {name: page.get_by_text(name, exact=True).count() > 0 for name in verdicts} == {
            name: verdict == "fail" for name, verdict in verdicts.items()
        }

        page.get_by_text(failed, exact=True).first.click()
        until(lambda: shown("2. lost_reply on create_booking(guest=Ada, room=12)"), "the step's summary", 30)
        if path := os.environ.get("SCREENSHOT"):
            page.wait_for_timeout(1500)
            page.screenshot(path=path)
        page.get_by_text("2. lost_reply on create_booking").first.click()
        until(lambda: shown('"arguments"') or shown('"faults"'), "the step's payload", 30)

        page.goto(f"{ui}/namespaces/default/workflows/hostile%2F1")
        page.get_by_role("link", name="User Metadata").or_(page.get_by_role("tab", name="User Metadata")).first.click()
        until(lambda: shown(f"lost_reply: {hostile}"), "the trial's summary, as text", 30)
        browser.close()
