"""How quick the page is with 10,000 memories. It needs Chromium on PATH.

Usage: python benchmarks/page.py
"""

import shutil
import statistics
import subprocess
import time
from collections import defaultdict

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository
from playwright.sync_api import sync_playwright

MEMORY_COUNT = 10_000
RUNS = 5
SEARCHES = 5
# A timer that is set in a frame's callback runs once that frame is painted.
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
# From the input to the frame that shows other results.
TIME_SEARCH = f"""async (query) => {{
    const changed = new Promise((done) => new MutationObserver(done).observe(find("results"), {{childList: true}}));
    const started = performance.now();
    find("search").value = query;
    find("search").dispatchEvent(new Event("input"));
    await changed;
    await {PAINTED};
    return performance.now() - started;
}}"""
WAIT_FOR = f"""async (selector) => {{
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    await {PAINTED};
}}"""


def milliseconds_since(started):
    return 1000 * (time.perf_counter() - started)


def time_live_page(page, root, corpus):
    """The browser is already running, as a user's is."""
    started = time.perf_counter()
    command = [RALPH_MEM, "view", "--serve", "--no-open"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            page.goto(server.stdout.readline())
            page.evaluate(WAIT_FOR, ".result")
            yield "From the command to the first memories", milliseconds_since(started)
            page.evaluate(WAIT_FOR, "#more:not([hidden])")
            yield "From the command to all of them", milliseconds_since(started)
            while page.text_content("#queue-count") == "…":
                yield "A search, while the queue is worked out", page.evaluate(TIME_SEARCH, corpus.query())
                time.sleep(0.5)
            yield "From the command to the queue, with those searches", milliseconds_since(started)
            for _ in range(SEARCHES):
                query = corpus.query()
                yield "A search for the first two letters of a word", page.evaluate(TIME_SEARCH, query[:2])
                yield "A search", page.evaluate(TIME_SEARCH, query)
                time.sleep(0.5)
        finally:
            server.terminate()


def time_offline_page(page, root):
    file = root.with_name("page.html")
    yield "Write the offline page", 1000 * measure([RALPH_MEM, "view", "--output", file], root).seconds
    started = time.perf_counter()
    page.goto(file.as_uri())
    page.evaluate(WAIT_FOR, ".result")
    yield f"Open it ({file.stat().st_size / 1e6:.1f} MB)", milliseconds_since(started)


def main():
    corpus = Corpus()
    timings = defaultdict(list)
    with sync_playwright() as playwright, scratch_repository() as root:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        corpus.write_memories(root, MEMORY_COUNT)
        commit_all(root)
        measure([RALPH_MEM, "search", corpus.query()], root)
        for _ in range(RUNS):
            with browser.new_page() as page:
                for name, milliseconds in [*time_live_page(page, root, corpus), *time_offline_page(page, root)]:
                    timings[name].append(milliseconds)
    rows = [
        [name, len(all), f"{statistics.median(all):,.0f} ms", f"{max(all):,.0f} ms"] for name, all in timings.items()
    ]
    print_table([f"{MEMORY_COUNT:,} memories", "Runs", "Median", "Slowest"], rows)


if __name__ == "__main__":
    main()
