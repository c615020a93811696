"""The HTML page, in headless Chromium."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.driving import entry, memory_file

HOSTILE = (
    "</script><img src=x onerror=\"document.title='hacked'\"> [click](javascript:alert(1)) ![i](https://x.invalid/i)"
)
both_pages = pytest.mark.parametrize("live", [True, False], ids=["live", "offline"])


@both_pages
def test_filters_count_what_they_would_leave_and_the_reports_agree_with_the_commands(folder, open_page, live):
    memory = folder.memory
    memory.add("Holds water", "node", "soil", title="Soil health")
    memory.add("Turn the heap", "fix", ["soil", "compost"])
    memory.add("Café hours", "fix", scope="personal")
    memory.pattern_add("Learned here", source="S1")
    memory.emit_session("S1 Beds")
    memory.emit_session("S2 Paths")
    memory.emit_calibration("S1", actual=45, estimated=60)
    page = open_page(live=live)
    results = page.locator(".result")
    page.keyboard.type("/HOURS café")
    expect(results).to_have_count(1)
    page.get_by_role("button", name="Clear filters").click()
    expect(results).to_have_count(7)
    page.select_option("#type", "node")
    expect(page.locator("#tag option")).to_have_text(["All tags", "soil (1)"])
    page.select_option("#tag", "soil")
    page.reload()
    expect(results).to_have_count(1)
    expect(page.locator("#type option")).to_have_text(["All types", "fix (1)", "node (1)"])

    page.get_by_role("tab", name="Velocity").click()
    figures = page.locator("#velocity tbody tr").first.locator("td").all_text_contents()
    assert " ".join(figures).split() in [line.split() for line in folder.run("velocity").stdout.splitlines()]
    page.keyboard.press("ArrowRight")
    expect(page.locator("#sessions h2")).to_have_text(["S2 Paths", "S1 Beds"])
    expect(page.locator("#sessions")).to_contain_text("Learned here")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#settings")).to_contain_text("ralph-mem config set share_worktrees false")

    shared = open_page("#sessions", scope="project", live=live)
    expect(shared.locator("#left-out")).to_be_visible()
    expect(shared.get_by_role("tab")).to_have_text(["Memories", "Review 0", "Graph", "Settings"])


def test_search_is_that_of_the_command_and_what_an_agent_adds_appears(repo, open_page):
    for number in range(14):
        repo.memory.add(f"Initialize the pool {'again ' * number}for worker {number}")
    page = open_page()
    page.keyboard.type("/initialization")
    results = page.locator(".result .excerpt")
    expect(results).to_have_text([each["content"] for each in repo.json("search", "initialization")])
    page.click("#more")
    expect(results).to_have_count(14)
    repo.run("add", "Initializing twice is safe")
    expect(results).to_have_count(15)
    repo.worktree("loop").memory.add("The canary sings")
    page.fill("#search", "canary")
    expect(page.locator("#detail")).to_contain_text("branch loop")
    expect(page.locator("#detail").get_by_role("button", name="Delete")).to_have_count(0)


@both_pages
def test_facts_are_not_context_and_the_menu_has_every_tag(folder, open_page, live):
    tagged = "".join(entry(f"{n:04x}", f"Lesson {n}", tags=f"tag{n}") for n in range(320))
    context = entry("f001", "The port is 80", tags="fact") + entry("f002", "The port was chosen by ops")
    folder.write(folder.file, memory_file(tagged, context=context))
    page = open_page(live=live)
    expect(page.locator("#tag option")).to_have_count(len(["All tags", "fact"]) + 320)
    expect(page.locator("#type option")).to_have_text(["All types", "context (1)", "fact (1)", "pattern (320)"])
    page.select_option("#type", "context")
    page.fill("#search", "port")
    expect(page.locator("#type option")).to_have_text(["All types", "context", "fact", "pattern"])
    expect(page.locator(".result .excerpt")).to_have_text(["The port was chosen by ops"])


@both_pages
def test_the_theme_outlasts_a_reload(open_page, live):
    page = open_page(live=live)
    page.click("#theme")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


@both_pages
def test_text_reads_as_typed_with_links_and_a_superseded_memory_says_so(folder, open_page, live):
    typed = "Keep __init__.py, **/*.ts, a * b * c and C:\\new\\_dir"
    note = folder.memory.add("Holds **water**", "note", title="Soil (wet)")
    old = folder.memory.add(f"{typed}. See [[Soil (wet)]]")
    new = folder.memory.add("Use namespace packages", supersedes=old.id)
    page = open_page(f"#memories?id={old.id}", live=live, permissions=["clipboard-read", "clipboard-write"])
    detail = page.locator("#detail")
    expect(detail.locator(".prose:visible")).to_have_text(f"{typed}. See Soil (wet)")
    expect(detail.locator(".warnings")).to_contain_text(f"Superseded by {new.content}")
    expect(page.locator(".result.superseded")).to_contain_text(typed)
    detail.get_by_role("button", name="Raw").click()
    expect(detail.locator(".prose:visible")).to_have_text(old.content)
    detail.get_by_role("button", name="Copy text").click()
    expect(detail.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("() => navigator.clipboard.readText()") == old.content
    detail.get_by_role("button", name="Raw").click()
    detail.locator(".prose").get_by_role("link").click()
    expect(detail.locator("strong")).to_have_text("water")
    assert page.url.endswith(note.id)
    page.go_back()
    expect(detail).to_contain_text(typed)


def test_the_keyboard_passes_the_list_in_one_press_and_each_memory_starts_at_its_top(folder, open_page):
    long_text = "\n".join(["A line"] * 100)
    lines = (entry(f"{n:04x}", f"Lesson {n}\n{long_text}", tags=f"tag{n}") for n in range(70))
    folder.write(folder.file, memory_file("".join(lines)))
    page = open_page()
    page.keyboard.press("/")
    for stop in ("#type", "#scope", "#tag", ".result >> nth=0", "#more", "#detail"):
        page.keyboard.press("Tab")
        expect(page.locator(stop)).to_be_focused()
    page.locator("#detail").evaluate("detail => detail.scrollTo(0, 500)")
    for key in ("/", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".result").nth(1)).to_have_attribute("aria-current", "true")
    assert page.locator("#detail").evaluate("detail => detail.scrollTop") == 0


def test_an_empty_project_is_told_commands_that_work(repo, open_page):
    page = open_page()
    commands = page.locator("#results pre").all_text_contents()
    for tab in page.get_by_role("tab").all():
        tab.click()
        expect(page.locator("section:visible")).to_contain_text("ralph-mem ")
    subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=repo.root, capture_output=True, check=True)
    assert (repo.root / ".claude").is_dir()
    expect(page.locator("#summary")).to_contain_text("1 memory")


@both_pages
def test_stored_text_stays_text(folder, open_page, live):
    hostile = folder.memory.add(HOSTILE + " {{script}}", "node", "<b>", title=HOSTILE, url="javascript:alert(1)")
    folder.memory.link(hostile.id, folder.days_ago(9).add("Other").id, why=HOSTILE)
    folder.memory.add(HOSTILE + " {{script}} again", "node", title=HOSTILE)
    page = open_page(f"#memories?id={hostile.id}", live=live)
    expect(page.locator("#detail .prose:visible")).to_contain_text("</script><img src=x onerror=")
    page.get_by_role("tab", name="Review").click()
    expect(page.locator("#review .pair")).to_contain_text("<img src=x")
    page.get_by_role("tab", name="Graph").click()
    assert page.locator("img, a[href^='javascript']").count() == 0
    assert page.title() == "project · ralph-mem"


def test_back_and_reload_keep_the_place_in_a_long_list_on_a_phone(folder, open_page):
    lines = (entry(f"{n:04x}", f"Lesson {n}x follows mem-1772400001-{n // 3:04x}") for n in range(300))
    folder.write(folder.file, memory_file("".join(lines)))
    page = open_page("#memories?q=lesson", viewport={"width": 375, "height": 700})
    page.click("#more")
    expect(page.locator(".result")).to_have_count(60)
    page.click("#more")
    expect(page.locator(".result")).to_have_count(110)
    result = page.locator(".result").nth(80)
    result.focus()
    scrolled = page.evaluate("() => scrollY")
    assert scrolled > 1000
    page.keyboard.press("Enter")
    expect(page.locator("#detail .badges")).to_be_in_viewport()
    expect(result).to_be_hidden()
    page.go_back()
    expect(result).to_be_focused()
    assert page.evaluate("() => scrollY") == scrolled
    page.keyboard.press("Enter")
    page.reload()
    page.get_by_role("button", name="Back").click()
    expect(result).to_be_in_viewport()
    expect(page.locator("#search")).to_have_value("lesson")
    page.reload()
    expect(result).to_be_in_viewport()
