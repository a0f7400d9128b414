"""ComfyUI's editor in headless Chromium, for the tools and the tests."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
_FLAGS = ["--disable-gpu", "--disable-quic"]
_PATIENCE_MS = 180_000


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)


def open_editor(browser: Browser, url: str) -> Page:
    """The editor of the ComfyUI at `url`, once it has loaded its first graph. The page reaches no other address."""
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    page.set_default_timeout(_PATIENCE_MS)
    page.route(lambda address: not address.startswith((url, "blob:", "data:")), lambda route: route.abort())
    page.request.post(f"{url}/settings", data={"Comfy.TutorialCompleted": True})
    page.goto(url)
    page.wait_for_function("window.app?.extensionManager?.workflow?.activeWorkflow && !app.extensionManager.spinner")
    return page
