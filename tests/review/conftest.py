import shutil

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture(scope="package")
def browser():
    """Ends with this folder's tests, since Playwright holds the event loop that the MCP tests need."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM)
        yield launched
        launched.close()


@pytest.fixture
def open_page(folder, browser):
    """Opens the project's page at a place such as "#graph". Nothing may be fetched or go wrong."""
    troubles = []
    pages = []

    def note_if_fetched(request):
        if not request.url.startswith(("file:", "data:")):
            troubles.append(request)

    def opened(place="", scope=None, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("pageerror", troubles.append)
        page.on("console", troubles.append)
        page.on("request", note_if_fetched)
        page.goto(folder.memory.view(scope=scope).as_uri() + place)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not troubles
