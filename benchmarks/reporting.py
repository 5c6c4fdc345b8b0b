"""The HTML report's size and speed as trials grow: python -m benchmarks.reporting

The trials are made up, so reading them from the store is not counted. It needs Chromium.
"""

import shutil
import tempfile
import time
from pathlib import Path
from random import Random

from playwright.sync_api import sync_playwright

from faultkeep.report.html.page import html
from tests.services.test_ui import QUIET
from tests.support.reports import PASS, TWICE, ordering, report_data_of
from tests.support.usage import outline_of

LOADED = "performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd"
OPENED = """label => new Promise(done => {
  const start = performance.now();
  new MutationObserver(() => done(performance.now() - start)).observe(view, { childList: true });
  location.hash = `trial/${label}`;
})"""


def report(trials: int, result_bytes: int) -> str:
    """Every other trial fails. The part of a tool result that the report keeps is random digits."""
    chance = Random(0)
    middle = "0" * max(result_bytes - 4000, 0)

    def result() -> str:
        digits = chance.randbytes(min(result_bytes, 4000) // 2).hex()
        return digits[:3000] + middle + digits[3000:]

    made = [(TWICE, ordering(2, result())) if n % 2 else (PASS, ordering(1, result())) for n in range(trials + 1)]
    return html(report_data_of(outline_of("lost reply", trials=trials, controls=1), made))


def main() -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for trials, size in ((10, 20), (1000, 20), (100, 10**6)):
            began, file = time.process_time(), Path(folder, "report.html")
            file.write_text(report(trials, size), "utf-8")
            took, times = time.process_time() - began, []
            for _ in range(3):
                page = browser.new_page()
                page.goto(file.as_uri())
                times.append((page.evaluate(LOADED), page.evaluate(OPENED, trials)))
                page.close()
            loaded, opened = map(min, zip(*times, strict=True))
            print(
                f"{trials} trials, {size:,}-byte results: {file.stat().st_size / 1000:,.0f} kB, "
                f"{took:.1f} s of CPU to make, {loaded:.0f} ms to load, {opened:.0f} ms to open a trial"
            )


if __name__ == "__main__":
    main()
