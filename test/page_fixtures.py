"""Opens a page in headless Chromium, and fails on any script error or use of the network."""

import contextlib
import shutil
from pathlib import Path

import pytest


@contextlib.contextmanager
def chromium():
    """Yields a function that opens a file."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        pytest.skip("Chromium phones home, so it runs only in scripts/test's network namespace")
    faults = []

    def open_page(path):
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto(path.as_uri())
        return page

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        yield open_page
        browser.close()
    assert not faults
