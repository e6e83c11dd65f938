"""Real Chromium, for pages on loopback and for files."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.support.programs import program

PHONE = {"width": 360, "height": 740}


@contextmanager
def chromium():
    path = program("chromium", "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, origin, **options):
    """Fails on a console error, a dialog, or a request to anywhere but `origin`, which is also refused."""
    page, faults = browser.new_page(**options), []

    def refuse(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(origin), refuse)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append("a dialog"), dialog.dismiss()))
    yield page
    page.close()
    assert faults == []


def assert_usable(page):
    """With everything unfolded, it fits the screen, repeats no id, and axe-core finds nothing serious."""
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
    assert len(ids) == len(set(ids)), page.url
    violations = Axe().run(page).response["violations"]
    serious = [
        (each["id"], each["nodes"][0]["html"]) for each in violations if each["impact"] in ("serious", "critical")
    ]
    assert serious == [], page.url
