"""Whether the page ranks as `search` does, and how quick it is with 10,000 memories. It needs Chromium on PATH.

Usage: python benchmarks/page.py [DATA], where DATA has retrieval/moments-dev.jsonl and ralph-real/.
"""

import json
import shutil
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository
from playwright.sync_api import sync_playwright

from ralph_mem import Workspace

MEMORY_COUNT = 10_000
WRITE_LIMIT_MS = 5000
OPEN_LIMIT_MS = 2000
KEY_LIMIT_MS = 100
RUNS = 3
TYPED_QUERIES = 5
FIRST_ID = "(query) => rankedMatches(query)[0]?.id"
# A timer that is set in a frame's callback runs once that frame is painted.
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
TIME_KEYS = f"""() => {{
    window.keyTimes = [];
    addEventListener("keydown", (event) => keyTimes.push({PAINTED}.then((now) => now - event.timeStamp)), true);
}}"""


def places_of_first_results(browser, stores, questions):
    """For each question, the place of the page's first result among the first three of `search`, or None."""
    with scratch_repository() as root:
        file = root / ".ralph/agent/memories.md"
        file.parent.mkdir(parents=True)
        file.write_bytes(b"\n".join(store.read_bytes() for store in stores))
        workspace = Workspace(root)
        page = browser.new_page()
        page.goto(workspace.view().as_uri())
        for question in questions:
            # Finding nothing agrees with finding nothing.
            best = [hit.memory.id for hit in workspace.search(question)[:3]] or [None]
            first = page.evaluate(FIRST_ID, question)
            if first in best:
                yield best.index(first)
            else:
                yield None
        page.close()


def agreement_row(name, places):
    same = places.count(0) / len(places)
    among_three = 1 - places.count(None) / len(places)
    return [name, len(places), f"{same:.2f}", f"{among_three:.2f}"]


def agreement_rows(browser, data):
    by_store = defaultdict(list)
    for line in (data / "retrieval/moments-dev.jsonl").read_text(encoding="utf-8").splitlines():
        moment = json.loads(line)
        by_store[data / "ralph-real" / moment["store"]].append(moment["text"])
    alone = []
    every_question = []
    for store, questions in by_store.items():
        alone += places_of_first_results(browser, [store], questions)
        every_question += questions
    merged = list(places_of_first_results(browser, sorted(by_store), every_question))
    return [agreement_row("Each by itself", alone), agreement_row("All in one", merged)]


def opening_milliseconds(browser, address):
    page = browser.new_page()
    page.goto(address)
    milliseconds = page.evaluate(PAINTED)
    page.close()
    return milliseconds


def key_milliseconds(browser, address, corpus):
    """From each key of some queries to the frame that shows its results."""
    page = browser.new_page()
    page.goto(address)
    page.keyboard.press("/")
    page.evaluate(PAINTED)
    page.evaluate(TIME_KEYS)
    for _ in range(TYPED_QUERIES):
        page.fill("#search", "")
        for key in corpus.query():
            page.evaluate(PAINTED)
            time.sleep(0.05)
            page.keyboard.press(key)
    milliseconds = page.evaluate("Promise.all(keyTimes)")
    page.close()
    return milliseconds


def timing_row(name, milliseconds, limit):
    median = f"{statistics.median(milliseconds):,.0f} ms"
    in_time = sum(each < limit for each in milliseconds)
    return [name, median, f"{max(milliseconds):,.0f} ms", f"{limit:,} ms", f"{in_time} of {len(milliseconds)}"]


def speed_rows(browser):
    corpus = Corpus()
    with scratch_repository() as root:
        corpus.write_memories(root, MEMORY_COUNT)
        commit_all(root)
        file = root.with_name("page.html")
        command = [RALPH_MEM, "view", "--output", file]
        first, *later = (1000 * measure(command, root).seconds for _ in range(1 + RUNS))
        openings = [opening_milliseconds(browser, file.as_uri()) for _ in range(RUNS)]
        return [
            timing_row("Write the page, with no index yet", [first], WRITE_LIMIT_MS),
            timing_row("Write the page", later, WRITE_LIMIT_MS),
            timing_row(f"Open it ({file.stat().st_size / 1e6:.1f} MB)", openings, OPEN_LIMIT_MS),
            timing_row("Answer a key", key_milliseconds(browser, file.as_uri(), corpus), KEY_LIMIT_MS),
        ]


def main():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        if len(sys.argv) > 1:
            headings = ["Stores", "Questions", "Same first result", "Among the first three"]
            print_table(headings, agreement_rows(browser, Path(sys.argv[1])))
            print()
        print_table([f"{MEMORY_COUNT:,} memories", "Median", "Slowest", "Aim", "Within the aim"], speed_rows(browser))


if __name__ == "__main__":
    main()
