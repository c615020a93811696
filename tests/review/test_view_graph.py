"""The page's graph, in headless Chromium."""

from itertools import combinations

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

LABEL_BOXES = """() => [...document.querySelectorAll("#picture text:not([display])")]
    .map((label) => label.getBoundingClientRect().toJSON())"""
PLACES = """() => [...document.querySelectorAll("#picture .node")].map((node) => node.getAttribute("transform"))"""


@pytest.fixture
def hub(folder):
    memory = folder.memory
    hub = memory.add("Holds water", "node", title="Soil health")
    for number in range(24):
        leaf = memory.add(f"Bed {number} needs compost in the early spring", "fix")
        memory.link(leaf.id, hub.id, why="feeds it")
    return hub


def open_graph(open_page, **options):
    page = open_page(**options)
    page.get_by_role("tab", name="Graph").click()
    return page


def assert_labels_are_apart(page):
    boxes = page.evaluate(LABEL_BOXES)
    assert len(boxes) > 1
    for a, b in combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_the_mouse_zooms_drags_and_clicks_a_label(hub, open_page):
    page = open_graph(open_page)
    expect(page.locator("#graph-legend li")).to_contain_text(["fix", "node"])
    fitted = page.evaluate(PLACES)
    label = page.locator(f'.node[data-id="{hub.id}"] text')
    label.hover()
    page.mouse.wheel(0, -120)
    expect(page.locator("#picture .node").first).not_to_have_attribute("transform", fitted[0])
    assert_labels_are_apart(page)
    page.get_by_role("button", name="Fit").click()
    assert page.evaluate(PLACES) == fitted

    before = label.bounding_box()
    label.hover()
    page.mouse.down()
    page.mouse.move(before["x"] + before["width"] / 2 + 30, before["y"] + before["height"] / 2)
    page.mouse.up()
    assert label.bounding_box()["x"] == pytest.approx(before["x"] + 30, abs=2)
    expect(page.locator("#focus h2")).to_have_text("Hubs")
    label.click()
    expect(page.locator("#focus")).to_contain_text("Holds water")


def test_the_keyboard_alone_on_a_dark_phone(hub, open_page):
    page = open_graph(open_page, viewport={"width": 375, "height": 700}, color_scheme="dark")
    assert_labels_are_apart(page)
    fitted = page.evaluate(PLACES)
    page.focus("#picture")
    for key in ("+", "-", "ArrowLeft"):
        page.keyboard.press("0")
        assert page.evaluate(PLACES) == fitted
        page.keyboard.press(key)
        assert page.evaluate(PLACES) != fitted
    page.keyboard.press("Tab")
    expect(page.locator(f'.node[data-id="{hub.id}"]')).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".node:focus text")).to_be_visible()
    assert_labels_are_apart(page)
    page.keyboard.press("Enter")
    expect(page.locator("#focus")).to_contain_text("needs compost")
    expect(page.locator(".node.focused")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    violations = Axe().run(page, context="#graph", options={"preload": False}).response["violations"]
    assert [found["id"] for found in violations if found["impact"] in ("serious", "critical")] == []


def test_a_finger_scrolls_past_the_graph_and_picks_a_node_or_a_story(folder, hub, open_page):
    for story, actual in (("S1", 45), ("S2", 90)):
        folder.memory.emit_calibration(story, actual=actual, estimated=60)
    page = open_graph(open_page, viewport={"width": 375, "height": 700}, has_touch=True, is_mobile=True)
    expect(page.locator("#picture")).to_have_css("touch-action", "pan-y")
    page.locator(f'.node[data-id="{hub.id}"] .target').tap()
    expect(page.locator("#focus .prose:visible")).to_be_in_viewport()
    page.get_by_role("button", name="Zoom in").tap()
    expect(page.locator("#picture")).to_have_css("touch-action", "none")
    page.get_by_role("tab", name="Velocity").tap()
    page.locator("#velocity svg").tap(position={"x": 250, "y": 30})
    expect(page.locator("#story")).to_have_text("S2 (S): 0.67×")
    page.set_viewport_size({"width": 700, "height": 375})
    expect(page.locator("#velocity svg")).to_have_attribute("viewBox", "0 0 646 300")
