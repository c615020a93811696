"""The HTML page, in headless Chromium."""

from playwright.sync_api import expect

from tests.driving import entry, memory_file

HOSTILE = (
    "</script><img src=x onerror=\"document.title='hacked'\"> [click](javascript:alert(1)) ![i](https://x.invalid/i)"
)


def test_search_filters_the_graph_and_the_other_pages(folder, open_page):
    memory = folder.memory
    hub = memory.add("Holds **water**", "node", "soil", title="Soil health")
    for title in ("Compost", "Mulch"):
        memory.link(memory.add("", "node", title=title).id, hub.id, why="feeds it")
    memory.add("Café hours", "fix", scope="personal")
    memory.pattern_add("Learned here", source="S1")
    memory.emit_session("S1 Beds")
    memory.emit_calibration("S1", actual=45, estimated=60)
    page = open_page()
    results = page.locator(".result")
    page.keyboard.type("/cafe")
    expect(results).to_have_count(1)
    page.fill("#search", "")
    for name, value, count in (("type", "node", 3), ("tag", "soil", 1), ("scope", "personal", 0)):
        page.select_option(f"#{name}", value)
        expect(results).to_have_count(count)
    page.get_by_role("tab", name="Graph").click()
    page.locator(f'.node[data-id="{hub.id}"] circle').click()
    expect(page.locator("#focus strong")).to_have_text("water")
    expect(page.locator(".node.focused")).to_be_focused()
    page.get_by_role("tab", name="Graph").focus()
    for text in ("1.33×", "Learned here", "ralph-mem config set auto_context false"):
        page.keyboard.press("ArrowRight")
        expect(page.locator("section:visible")).to_contain_text(text)


def test_stored_text_stays_text(folder, open_page):
    hostile = folder.memory.add(HOSTILE + " {{script}}", "node", "<b>", title=HOSTILE, url="javascript:alert(1)")
    folder.memory.link(hostile.id, folder.days_ago(9).add("Other").id, why=HOSTILE)
    page = open_page()
    expect(page.locator("#detail .prose")).to_contain_text("</script><img src=x onerror=")
    page.get_by_role("tab", name="Graph").click()
    assert page.locator("img, a[href^='javascript']").count() == 0
    assert page.title() == "project · ralph-mem"


def test_five_thousand_memories_on_a_narrow_dark_screen(folder, open_page):
    lines = (entry(f"{n:04x}", f"Lesson {n}x follows mem-1772400001-{n // 3:04x}") for n in range(5000))
    folder.write(folder.file, memory_file("".join(lines)))
    page = open_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
    page.fill("#search", "4321x")
    expect(page.locator(".result")).to_have_count(1)
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    assert page.locator(".node").count() > 10
