"""Adding to the project while another process holds the lock of a personal or global file."""

import time
from contextlib import contextmanager

import pytest

from ralph_mem.files import lock
from tests.driving import entry

# Far below the default lock timeout of 30 seconds.
PATIENCE_SECONDS = 8


@pytest.fixture(params=["personal", "global"])
def scope(request):
    return request.param


@pytest.fixture
def other_scope_locked(folder, scope):
    """The file changes under the lock, so the index cannot do without reading it. The block must end soon."""
    path = folder.memory.init(scope=scope)

    @contextmanager
    def locked():
        with lock.exclusive(path, timeout=1):
            folder.write(path, path.read_text() + entry("a101", "Written meanwhile"))
            start = time.monotonic()
            yield
            assert time.monotonic() - start < PATIENCE_SECONDS

    return locked


def test_a_new_memory_a_repeat_and_a_replacement_are_stored(folder, other_scope_locked):
    with other_scope_locked():
        first = folder.memory.add("Indent with tabs")
        assert folder.memory.add("Indent with tabs", tags="style").tags == ("style",)
        assert folder.memory.add("Indent with spaces", supersedes=first.id).supersedes == (first.id,)
        folder.memory.add("Indent with tabs")
        folder.memory.add("Under its limit", "fact")
    assert sorted(folder.found("indent")) == ["Indent with spaces", "Indent with tabs"]
    assert folder.warnings == []


def test_collection_is_left_to_the_next_add(folder, other_scope_locked):
    folder.memory.config_set("limits.fact", 1)
    folder.memory.add("First", "fact")
    with other_scope_locked():
        folder.memory.add("Second", "fact")
    [warning] = folder.warnings
    assert warning.startswith("Garbage collection was skipped. Another process has locked")
    assert sorted(folder.texts(types="fact")) == ["First", "Second"]
    folder.memory.add("Third", "fact")
    assert folder.texts(types="fact") == ["Third"]


def test_a_repeat_says_that_it_stays_superseded_by_a_memory_in_the_locked_file(folder, scope, other_scope_locked):
    old = folder.memory.add("Indent with tabs")
    newer = folder.memory.add("Indent with spaces", scope=scope, supersedes=old.id)
    assert folder.found("indent") == [newer.content]
    with other_scope_locked():
        assert folder.memory.add(old.content).id == old.id
    [warning] = folder.warnings
    assert warning.startswith(f"{old.id} is still superseded by {newer.id}.")
