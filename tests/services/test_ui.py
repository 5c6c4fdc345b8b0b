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
        expect(page.get_by_text("Failed", exact=True).first).to_be_visible()
        expect(
            page.get_by_text(f"{failed}  FAIL: bookings (guest=Ada, room=12) was inserted twice").first
        ).to_be_visible()
        page.get_by_text(f"trial {failed.split('/')[1]}, lost_reply").first.wait_for()
        if path := os.environ.get("SCREENSHOT"):
            page.wait_for_timeout(1500)
            page.screenshot(path=path)
        page.get_by_text(f"trial {failed.split('/')[1]}, lost_reply").first.click()
        step = page.get_by_text("step • 2. lost_reply on create_booking(guest=Ada, room=12)").first
        expect(step).to_be_visible()
        page.get_by_role("link", name=failed, exact=True).first.click()
        expect(page.get_by_role("heading", name=failed)).to_be_visible()
        step.click()
        until(lambda: shown('"faults"'), "the step's payload", 30)

        query = 'FaultkeepExperiment="fragile" AND FaultkeepVerdict="fail" AND WorkflowType="faultkeep.trial"'
        page.goto(f"{ui}/namespaces/default/workflows?query={quote(query)}")
        expect(page.get_by_text(failed, exact=True).first).to_be_visible()
        assert {name: page.get_by_text(name, exact=True).count() > 0 for name in verdicts} == {
            name: verdict == "fail" for name, verdict in verdicts.items()
        }

        page.goto(f"{ui}/namespaces/default/workflows/hostile%2F1")
        metadata = page.get_by_role("link", name="User Metadata").or_(page.get_by_role("tab", name="User Metadata"))
        metadata.first.click()
        until(lambda: shown(f"lost_reply: {hostile}"), "the trial's summary, as text", 30)

        slow = booking(faults=[{"kind": "latency", "delay": 100, "when": {"tool": "create_booking"}}], trials=1)
        running = alone.start("run", alone.write(slow), "--id", "slow")
        until(lambda: "http" in running.err, "the run's start")
        until(lambda: page.request.get(f"{ui}/api/v1/namespaces/default/workflows/slow%2F1").ok, "the trial's start")
        page.goto(f"{ui}/namespaces/default/workflows/slow%2F1")
        metadata.first.click()

        def shows_progress():
            page.keyboard.press("r")
            page.wait_for_timeout(1000)
            return shown(re.compile(r"At step \d\. latency on create_booking"))

        until(shows_progress, "the running trial's progress", 60)
        assert alone.cli("cancel", "slow").code == 0
        browser.close()
