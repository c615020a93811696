"""The HTML page, in headless Chromium."""

from playwright.sync_api import expect

from tests.driving import entry, memory_file

HOSTILE = (
    "</script><img src=x onerror=\"document.title='hacked'\"> [click](javascript:alert(1)) ![i](https://x.invalid/i)"
)


def test_filters_count_what_they_would_leave_and_the_reports_agree_with_the_commands(folder, open_page):
    memory = folder.memory
    memory.add("Holds water", "node", "soil", title="Soil health")
    memory.add("Turn the heap", "fix", ["soil", "compost"])
    memory.add("Café hours", "fix", scope="personal")
    memory.pattern_add("Learned here", source="S1")
    memory.emit_session("S1 Beds")
    memory.emit_session("S2 Paths")
    memory.emit_calibration("S1", actual=45, estimated=60)
    page = open_page()
    results = page.locator(".result")
    page.keyboard.type("/cafe")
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
    expect(page.locator("#settings")).to_contain_text("ralph-mem config set auto_context false")

    shared = open_page("#sessions", scope="project")
    expect(shared.locator("#left-out")).to_be_visible()
    expect(shared.locator("#sessions")).to_contain_text("This copy leaves out work sessions")


def test_text_reads_as_typed_with_links_and_a_superseded_memory_says_so(folder, open_page):
    typed = "Keep __init__.py, **/*.ts, a * b * c and C:\\new\\_dir"
    note = folder.memory.add("Holds **water**", "note", title="Soil (wet)")
    old = folder.memory.add(f"{typed}. See [[Soil (wet)]]")
    new = folder.memory.add("Use namespace packages", supersedes=old.id)
    page = open_page(f"#memories?id={old.id}", permissions=["clipboard-read", "clipboard-write"])
    detail = page.locator("#detail")
    expect(detail.locator(".prose:visible")).to_have_text(f"{typed}. See Soil (wet)")
    expect(detail.locator(".warnings")).to_have_text(f"Superseded by {new.content}")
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


def test_an_empty_project_says_what_to_do_next(open_page):
    page = open_page()
    expect(page.locator("#review")).to_contain_text("ralph-mem add")
    for tab in page.get_by_role("tab").all():
        tab.click()
        expect(page.locator("section:visible")).to_contain_text("ralph-mem ")


def test_stored_text_stays_text(folder, open_page):
    hostile = folder.memory.add(HOSTILE + " {{script}}", "node", "<b>", title=HOSTILE, url="javascript:alert(1)")
    folder.memory.link(hostile.id, folder.days_ago(9).add("Other").id, why=HOSTILE)
    page = open_page()
    page.get_by_role("tab", name="Memories").click()
    expect(page.locator("#detail .prose:visible")).to_contain_text("</script><img src=x onerror=")
    page.get_by_role("tab", name="Graph").click()
    assert page.locator("img, a[href^='javascript']").count() == 0
    assert page.title() == "project · ralph-mem"


def test_back_and_reload_keep_the_place_in_a_long_list_on_a_phone(folder, open_page):
    lines = (entry(f"{n:04x}", f"Lesson {n}x follows mem-1772400001-{n // 3:04x}") for n in range(300))
    folder.write(folder.file, memory_file("".join(lines)))
    page = open_page("#memories?q=lesson", viewport={"width": 375, "height": 700})
    page.click("#more")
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
    page.get_by_role("button", name="Back to the list").click()
    expect(result).to_be_in_viewport()
    expect(page.locator("#search")).to_have_value("lesson")
    page.reload()
    expect(result).to_be_in_viewport()
