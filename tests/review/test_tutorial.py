"""docs/tutorial.md, followed from its own text. It is here for the browser."""

import re
import subprocess

import pytest

from tests.driving import TOP, Folder

TUTORIAL = (TOP / "docs/tutorial.md").read_text(encoding="utf-8")
BEFORE_THE_PAGE, AFTER_THE_PAGE = re.split(r"```sh\nralph-mem delete .*\n```", TUTORIAL)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shop").mkdir()
    return Folder(tmp_path / "shop")


def steps_of(text):
    """Each command, with the output that the page shows. `…` stands for anything, as for an `sh` block."""
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        if language == "sh":
            yield block, "…"
        else:
            yield from (step.partition("\n")[::2] for step in re.split(r"(?m)^\$ ", block)[1:])


def without_ids_and_dates(text):
    return re.sub(r"mem-\d+-\w+|\d{4}-\d\d-\d\d", "#", text).strip()


def follow(text, start):
    steps = list(steps_of(text))
    # One shell runs them all, so that a `cd` and a variable last.
    script = "exec 2>&1\n" + "".join(f"{command}\ntest $? = 0\nprintf '\\0'\n" for command, _ in steps)
    # Memories of one second have no order, and nobody types that fast.
    script = script.replace("ralph-mem add ", "sleep 1; ralph-mem add ")
    done = subprocess.run(["sh", "-ec", script], cwd=start, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    for (command, shown), printed in zip(steps, done.stdout.split("\0")[:-1], strict=True):
        pattern = ".*".join(map(re.escape, without_ids_and_dates(shown).split("…")))
        assert re.fullmatch(pattern, without_ids_and_dates(printed), re.DOTALL), f"$ {command}\n{printed}"


def test_the_tutorial_prints_what_it_shows(folder):
    follow(TUTORIAL, folder.root.parent)
    assert folder.memory.doctor() == []


def test_the_tutorial_ends_the_same_with_the_review_on_the_page(folder, open_page):
    follow(BEFORE_THE_PAGE, folder.root.parent)
    page = open_page()
    page.get_by_role("tab", name="Review").click()
    page.locator(".pair .side", has_text="30 seconds").get_by_role("button", name="Delete").click()
    page.wait_for_selector("#undo")
    follow(AFTER_THE_PAGE, folder.root)
