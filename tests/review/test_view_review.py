"""The page's Review tab, its marks and the command that they make, in headless Chromium."""

import subprocess
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE_IN_THE_DARK = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}


@pytest.fixture
def queued(billing):
    """One or two memories for each queue."""
    memory = billing.memory
    doubted = memory.add("Round to whole cents", files=["src/billing.py"])
    misleading = memory.add("Retry the webhook forever", "fix")
    memory.vote(misleading.id, -1, source="S3", why="it flooded the queue")
    memory.add("Always use tabs for indentation in the Makefile")
    memory.add("Never use tabs for indentation in the Makefile")
    memory.add("Run the database migrations before starting the integration test suite locally")
    memory.add("Run the database migrations before starting the whole integration test suite locally")
    fresh = memory.add("Invoices are **numbered** by year", "note", title="Numbering")
    memory.link(fresh.id, doubted.id, why="both concern invoices")
    (billing.root / "src/billing.py").unlink()
    billing.commit()
    wanted = memory.add("The sandbox resets at midnight")
    unwanted = memory.add("Lunch is at noon")
    billing.git("checkout", "--", ".")
    return SimpleNamespace(doubted=doubted, misleading=misleading, fresh=fresh, wanted=wanted, unwanted=unwanted)


def card(page, queue, memory):
    return page.locator(f'#queue-{queue} .card[data-id="{memory.id}"]')


def run_in_shell(folder, command):
    subprocess.run(["sh", "-c", command], cwd=folder.root, check=True, capture_output=True)


def test_marks_outlast_a_reload_and_their_command_does_what_they_say(billing, queued, open_page):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    expect(card(page, "doubted", queued.doubted)).to_contain_text("src/billing.py is gone")
    expect(card(page, "doubted", queued.doubted)).to_contain_text("Added by test")
    expect(card(page, "down_voted", queued.misleading)).to_contain_text("down from S3: it flooded the queue")
    expect(card(page, "doubted", queued.misleading)).to_have_count(0)
    for queue in ("contradictions", "repeats"):
        left, right = (side.bounding_box() for side in page.locator(f"#queue-{queue} .card").all())
        assert left["y"] == right["y"]
    for queue, memory, mark in (
        ("lost", queued.wanted, "Keep"),
        ("lost", queued.unwanted, "Remove"),
        ("doubted", queued.doubted, "Verify"),
        ("down_voted", queued.misleading, "Remove"),
    ):
        card(page, queue, memory).get_by_role("button", name=mark).click()
    page.goto(f"{page.url}#memories?id={queued.fresh.id}")
    page.locator("#detail").get_by_role("button", name="Keep").click()
    page.reload()
    page.keyboard.press("c")
    page.keyboard.press("Enter")
    expect(page.locator("#plan-copy")).to_have_text("Copied")

    run_in_shell(billing, page.evaluate("() => navigator.clipboard.readText()"))
    texts = billing.texts()
    assert queued.wanted.content in texts
    assert queued.unwanted.content not in texts
    assert queued.misleading.content not in texts
    assert not billing.memory.lost()
    assert not billing.get(queued.doubted.id).doubts
    assert [ballot.source for ballot in billing.get(queued.fresh.id).votes.ballots] == ["review"]
    billing.memory.view()
    page.reload()
    expect(page.locator("#plan")).to_be_hidden()


def test_the_command_quotes_any_id_and_is_made_by_keyboard_alone(folder, open_page):
    ids = ["--purge", "it's $(touch made) `touch made`; *", 'a "b" \\ é']
    today = datetime.now(UTC).date()
    folder.write_records(*({"id": id, "content": f"Text {n}", "created": str(today)} for n, id in enumerate(ids)))
    page = open_page(**PHONE_IN_THE_DARK)
    expect(page.locator("#queue-new .card")).to_have_count(len(ids))
    # The tabs, the theme, then the shortcut to the queue.
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    for _ in ids:
        for key in ("Tab", "ArrowRight", "ArrowRight", "Space", "Tab"):
            page.keyboard.press(key)
    expect(page.locator("#plan-summary")).to_contain_text("3 to remove")
    run_in_shell(folder, page.locator("#command").text_content())
    assert folder.texts() == []
    assert not (folder.root / "made").exists()


@pytest.mark.parametrize("screen", [{}, PHONE_IN_THE_DARK], ids=["desktop", "dark phone"])
def test_every_tab_fits_the_screen_and_has_no_serious_finding(billing, queued, open_page, screen):
    billing.memory.emit_session("S1 Invoices")
    billing.memory.emit_calibration("S1", actual=45, estimated=60)
    page = open_page(**screen)
    card(page, "doubted", queued.doubted).get_by_role("button", name="Remove").click()
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert_usable(page)
    page.goto(page.url.replace("#settings", f"#memories?id={queued.doubted.id}"))
    expect(page.locator("#detail dl")).to_contain_text("src/billing.py")
    expect(page.locator("#detail dl")).to_contain_text("given to agents")
    assert_usable(page)


def assert_usable(page):
    violations = Axe().run(page).response["violations"]
    serious = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
    assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious] == []
    assert page.evaluate("() => document.documentElement.scrollWidth") <= page.viewport_size["width"]
