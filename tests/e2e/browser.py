"""Headless Chromium, for the dashboard's tests. With SCREENSHOTS=DIR, `shoot` leaves pictures there."""

import contextlib
import os
import shutil
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60000
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "chromium is missing: run scripts/setup --test, or set CHROMIUM"
    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=program, args=QUIET)) as browser,
    ):
        yield browser


class Tab:
    """One of the dashboard at `url`."""

    def __init__(self, page, url):
        self.page, self.url = page, url

    def visit(self, page="", **choices):
        self.page.goto(f"{self.url}/#/{page}?{urlencode(choices)}")

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def row(self, card, text):
        return self.card(card).get_by_role("row").filter(has_text=text)

    def tile(self, label):
        return (
            self.page.locator(".tiles div").filter(has=self.page.get_by_text(label, exact=True)).locator("dd")
        )

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def says(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def confirm(self, verb):
        self.page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()

    def tab_to(self, target):
        """With the keyboard alone."""
        expect(target).to_be_visible()
        for _ in range(100):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {target}")

    def shoot(self, name, is_whole=False):
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=is_whole)


@contextlib.contextmanager
def opened(browser, url):
    """Fails if a script throws, breaks the page's own policy, or asks another host for anything."""
    faults = []
    with browser.new_context(viewport={"width": 1360, "height": 860}, reduced_motion="reduce") as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "console",
            lambda message: "Content Security Policy" in message.text and faults.append(message.text),
        )
        page.on("request", lambda request: request.url.startswith(f"{url}/") or faults.append(request.url))
        yield Tab(page, url)
    assert faults == []
