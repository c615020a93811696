"""The page's review queue, and each action of the live page with its undo, in headless Chromium."""

import shutil
from types import SimpleNamespace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.driving import entry, memory_file

PHONE_IN_THE_DARK = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}


@pytest.fixture
def queued(billing):
    """A doubt, a contradiction, a lost memory and an archived one."""
    memory = billing.memory
    doubted = memory.add("Round to whole cents", tags="money", files=["src/billing.py"])
    always = billing.days_ago(3).add("Always use tabs for indentation in the Makefile", tags="make")
    never = memory.add("Never use tabs for indentation in the Makefile", tags="style")
    memory.link(memory.add("Invoices are **numbered** by year", "note", title="Numbering").id, doubted.id)
    archived = memory.delete(memory.add("Lunch is at noon").id)
    (billing.root / "src/billing.py").write_text("")
    memory.vote(doubted.id, -1, source="S3", why="it lost money")
    billing.commit()
    lost = memory.add("The sandbox resets at midnight")
    billing.git("checkout", "--", ".")
    return SimpleNamespace(doubted=doubted, always=always, never=never, lost=lost, archived=archived)


def card(page, memory):
    return page.locator(f'#review .side[data-id="{memory.id}"]')


def press(within, label):
    within.get_by_role("button", name=label, exact=True).click()


def act(within, label, report):
    press(within, label)
    expect(getattr(within, "page", within).locator("#message")).to_contain_text(report)


def test_tidy_status_and_both_pages_agree_on_every_real_file(folder, data, open_page):
    folder.file.parent.mkdir(parents=True)
    for path in sorted((data / "ralph-real").glob("*.md")):
        shutil.copyfile(path, folder.file)
        listed = [(proposal.memory.id, proposal.reason) for proposal in folder.memory.tidy()]
        assert len(folder.json("tidy")) == folder.json("status")["review"] == len(listed)
        for live in (True, False):
            page = open_page("#review", live=live)
            expect(page.locator("#queue-count")).to_have_text(str(len(listed)))
            while (more := page.get_by_role("button", name="Show more")).count():
                more.first.click()
            read = "cards => cards.map((card) => [card.children[1].dataset.id, card.firstChild.textContent])"
            assert sorted(map(tuple, page.locator(".queue-list .item").evaluate_all(read))) == sorted(listed), path
            page.close()


def test_keep_delete_and_restore_with_their_undos(billing, queued, open_page):
    page = open_page("#review")
    count = page.locator("#queue-count")
    expect(count).to_have_text("2")
    expect(card(page, queued.doubted)).to_contain_text("down from S3: it lost money")
    expect(page.locator(".pair .words del")).to_have_text("Always")
    expect(page.locator(".pair .words ins")).to_have_text("Never")
    for place, label, report in (
        (card(page, queued.doubted), "Keep", "Kept"),
        (page.locator(".pair"), "Keep both", "Kept"),
        (card(page, queued.never), "Delete", "archive"),
    ):
        act(place, label, report)
        expect(count).to_have_text("1")
        assert len(billing.memory.tidy()) == 1
        act(page, "Undo", "Undone")
        expect(count).to_have_text("2")
        assert len(billing.memory.tidy()) == 2
    for gone in (queued.lost, queued.archived):
        act(card(page, gone), "Restore", "Restored")
        assert gone.content in billing.texts()
        act(page, "Undo", "Undone")
        assert gone.content not in billing.texts()
        expect(page.locator("#list-archived")).to_contain_text(gone.content)


@pytest.mark.parametrize("text", ["Recipes need tabs", "Never use tabs for indentation in the Makefile"])
def test_a_merge_and_its_undo_also_where_one_text_is_kept(billing, queued, open_page, text):
    before = billing.memory.list()
    page = open_page("#review")
    press(page, "Merge")
    page.fill("[name=content]", text)
    act(page, "Save", "Merged")
    [merged] = (hit.memory for hit in billing.memory.search("tabs"))
    assert (merged.content, set(merged.tags)) == (text, {"make", "style"})
    expect(page.locator("#list-archive")).to_contain_text(queued.always.content)
    act(page, "Undo", "Undone")
    assert billing.memory.list() == before


def test_any_two_memories_merge_into_the_more_private_scope(folder, open_page):
    folder.memory.add("Shared lesson")
    folder.memory.add("My own words", scope="personal")
    page = open_page()
    for text, label in (("Shared", "Merge with…"), ("My own", "Merge the two")):
        page.locator(".result", has_text=text).click()
        press(page, label)
    act(page, "Save", "Merged")
    assert folder.texts(scope="project") == ["Shared lesson"]
    expect(page.locator("#detail dl")).to_contain_text("supersedes")


def test_an_edit_a_vote_and_a_setting_with_their_undos(repo, open_page):
    memory = repo.memory.add("Retry three times", tags="net")
    repo.commit()
    page = open_page()
    press(page, "Edit")
    typed = {"content": "Retry five times", "tags": "http", "when": "timeout", "before_command": "curl\nwget"}
    for name, value in (typed | {"before_edit": "src/net.py"}).items():
        page.fill(f"#editor [name={name}]", value)
    page.get_by_label("Pinned").check()
    act(page, "Save", "Saved")
    edited = repo.get(memory.id)
    assert (edited.content, edited.tags, edited.when) == ("Retry five times", ("http", "foundational"), "timeout")
    assert (edited.before_command, edited.before_edit) == (("curl", "wget"), ("src/net.py",))
    expect(page.locator(".edits")).to_contain_text("text: Retry three five times")
    expect(page.locator("#detail dl")).to_contain_text("by test on")
    act(page, "Undo", "Undone")
    assert repo.get(memory.id) == memory

    for label in ("Vote up", "Vote down"):
        press(page, label)
        expect(page.get_by_role("button", name=label)).to_have_attribute("aria-pressed", "true")
    assert repo.get(memory.id).votes[:2] == (0, 1)
    act(page, "Undo", "Undone")
    assert repo.get(memory.id).votes[:2] == (1, 0)
    act(page, "Vote up", "Vote saved")
    assert repo.get(memory.id).votes[:2] == (0, 0)

    page.get_by_role("tab", name="Settings").click()
    act(page, "Switch off", "Setting saved")
    assert repo.memory.config_get("auto_context").value is False
    expect(page.get_by_role("button", name="Switch on")).to_be_focused()
    act(page, "Undo", "Undone")
    assert repo.memory.config_get("auto_context").value is True


def test_of_two_tabs_the_later_is_refused_and_shown_the_new_text(folder, open_page):
    memory = folder.memory.add("Retry three times")
    first, second = open_page(), open_page()
    for page in (first, second):
        press(page, "Edit")
    first.fill("[name=content]", "Retry five times")
    second.fill("[name=tags]", "net")
    act(first, "Save", "Saved")
    press(second, "Save")
    expect(second.locator("#refusal")).to_contain_text("It now reads: Retry five times")
    assert folder.get(memory.id).tags == ()
    act(second, "Save", "Saved")
    expect(first.locator("#detail dl")).to_contain_text("net")
    act(first, "Undo", "has changed since")
    assert (folder.texts(), folder.get(memory.id).tags) == (["Retry five times"], ("net",))


def test_the_keyboard_alone_works_through_the_queue(billing, queued, open_page):
    page = open_page()
    expect(page.locator("#queue-count")).to_have_text("2")

    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    # The tabs, the theme, the first shortcut, and the first card's Keep and Edit.
    keys("Tab", "ArrowRight", "Tab", "Tab", "Enter", "Tab", "Tab", "Enter")
    expect(page.locator("[name=content]")).to_be_focused()
    keys("End", "!", "Tab", "Enter")
    expect(card(page, queued.doubted)).to_contain_text("whole cents!")
    expect(card(page, queued.doubted).get_by_role("button", name="Edit")).to_be_focused()
    keys("Shift+Tab", "Enter")
    expect(page.locator(".pair")).to_be_focused()
    keys("u")
    expect(page.locator("#queue-count")).to_have_text("2")


def test_back_and_reload_keep_the_place_in_the_queue_on_a_phone(folder, open_page):
    folder.write(folder.file, memory_file("".join(entry(f"{n:04x}", f"confession: run {n}x") for n in range(50))))
    page = open_page("#review", **PHONE_IN_THE_DARK)
    page.get_by_role("button", name="Show more").click()
    link = page.locator("#review .reference").nth(30)
    link.click()
    page.get_by_role("button", name="Back").click()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()
    page.reload()
    expect(link).to_be_in_viewport()


def test_the_offline_page_has_the_queue_and_no_action(queued, open_page):
    page = open_page("#review", live=False)
    expect(page.locator("#review .item")).to_have_count(3)
    expect(page.locator("#review .item button")).to_have_count(0)
    card(page, queued.doubted).get_by_role("link").click()
    expect(page.locator("#detail button")).to_have_text(["Raw", "Copy text"])
    assert_usable(page)


@pytest.mark.parametrize("screen", [{}, PHONE_IN_THE_DARK], ids=["desktop", "dark phone"])
def test_every_tab_fits_the_screen_and_has_no_serious_finding(billing, queued, open_page, screen):
    billing.memory.emit_session("S1 Invoices")
    billing.memory.emit_calibration("S1", actual=45, estimated=60)
    page = open_page("#review", **screen)
    act(card(page, queued.archived), "Restore", "Restored")
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert_usable(page)
    page.goto(page.url.replace("#settings", f"#memories?id={queued.doubted.id}"))
    expect(page.locator("#detail dl")).to_contain_text("given to agents")
    assert_usable(page)
    press(page, "Edit")
    assert_usable(page)


def assert_usable(page):
    violations = Axe().run(page, options={"preload": False}).response["violations"]
    serious = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
    assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious] == []
    assert page.evaluate("() => document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_another_worktrees_memory_is_hidden_and_restored(repo, open_page):
    theirs = repo.worktree("loop").memory.add("Skip the slow suite")
    repo.memory.vote(theirs.id, -1)
    page = open_page("#review")
    act(card(page, theirs), "Hide", "Hidden")
    assert repo.found("suite") == []
    act(card(page, theirs), "Restore", "Restored")
    assert repo.found("suite")
