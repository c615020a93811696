import json
import shutil
import subprocess

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture(scope="package")
def browser():
    """Ends with this folder's tests, since Playwright holds the event loop that the MCP tests need."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM)
        yield launched
        launched.close()


@pytest.fixture
def serve(folder):
    """Starts the project's live page and gives its address. It must end cleanly, with no traceback or token."""
    addresses = {}
    processes = []

    def start(scope=None):
        if scope not in addresses:
            command = ["ralph-mem", "view", "--serve", "--format", "json", *(["--scope", scope] if scope else [])]
            process = subprocess.Popen(command, cwd=folder.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            processes.append(process)
            addresses[scope] = json.loads(b"".join(process.stdout.readline() for _ in range(3)))["url"]
        return addresses[scope]

    yield start
    for process in processes:
        process.terminate()
    for process, address in zip(processes, addresses.values(), strict=False):
        errors = process.communicate()[1].decode()
        assert process.returncode == 0
        assert "Traceback" not in errors
        assert address.split("/")[3] not in errors


@pytest.fixture
def open_page(folder, browser, serve):
    """Opens the project's page at a place such as "#graph". Nothing else may be fetched, and nothing go wrong."""
    troubles = []
    pages = []

    def opened(place="", scope=None, live=True, **options):
        address = serve(scope) if live else folder.memory.view(scope=scope).as_uri()
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: troubles.append(error.stack))
        # The browser logs each refusal of the server.
        page.on("console", lambda line: "status of 4" in line.text or troubles.append(line.text))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or troubles.append(request))
        page.goto(address + place)
        page.wait_for_selector("#queue-count:text-matches('[0-9]')")
        return page

    yield opened
    for page in pages:
        page.close()
    assert not troubles
