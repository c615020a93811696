"""MarkdownMemoryStore, the library's face of one file."""

import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ralph_mem import AlreadyExistsError, InvalidInputError, MarkdownMemoryStore, Memory, MemoryType, NotFoundError
from tests.driving import memory_file


@pytest.fixture
def store(tmp_path):
    return MarkdownMemoryStore.with_default_path(tmp_path)


def test_a_missing_file_is_empty_and_stays_missing(store, tmp_path):
    assert (store.exists(), store.load(), store.get("x"), store.delete("x")) == (False, [], None, False)
    assert not list(tmp_path.iterdir())


def test_init_writes_ralphs_blank_file_once(store):
    store.init()
    assert store.path.read_text() == memory_file()
    store.append(Memory.new("fix", "Text"))
    with pytest.raises(AlreadyExistsError):
        store.init()
    store.init(force=True)
    assert store.path.read_text() == memory_file()


def test_an_entry_is_written_exactly_as_ralph_writes_it(store):
    memory = store.append(Memory.new(MemoryType("FIX"), "One\nTwo", []))
    assert re.fullmatch(r"mem-\d{10}-[0-9a-f]{4}", memory.id)
    written = f"\n### {memory.id}\n> One\n> Two\n<!-- tags:  | created: {memory.created} -->\n"
    assert store.path.read_text() == memory_file(fixes=written)


def test_lookups_are_case_blind(store):
    docker = store.append(Memory.new("fix", "Restart DOCKER", ["Ops"]))
    street = store.append(Memory.new("pattern", "Straße", ["names", "i18n"]))
    assert store.search("docker") == store.search("OP") == store.filter_by_type("fix") == [docker]
    assert store.search("STRASSE") == [street]
    assert store.filter_by_tags(["ops", "I18N"]) == [street, docker]
    assert store.get(docker.id) == docker


def test_update_and_delete(store):
    memory = store.append(Memory.new("fix", "Old", ["a"]))
    assert store.update(memory.id, content="New") == replace(memory, content="New") == store.get(memory.id)
    assert store.delete(memory.id)
    with pytest.raises(NotFoundError):
        store.update(memory.id, content="Gone")


def test_one_id_is_never_written_twice(store):
    first = store.append(Memory.new("fix", "First"))
    assert store.append(first) == first
    second = store.append(replace(first, content="Second"))
    assert second.id != first.id
    assert store.load() == [second, first]


def test_new_ids_do_not_repeat_within_a_second():
    assert len({Memory.new("fix", "x").id for _ in range(5000)}) == 5000


@pytest.mark.parametrize("tag", ["a|b", "a,b", "a\nb", "a-->b", "x" * 201])
def test_a_tag_that_the_format_cannot_hold_is_refused(store, tag):
    with pytest.raises(InvalidInputError, match="tag"):
        store.append(Memory.new("fix", "Text", [tag]))
    assert not store.exists()


def test_it_can_be_copied_pickled_and_shared_by_threads(store):
    assert pickle.loads(pickle.dumps(store)) == copy.deepcopy(store) == store
    assert str(store.path) in repr(store)
    with ThreadPoolExecutor(8) as pool:
        stored = set(pool.map(lambda number: store.append(Memory.new("fix", f"Number {number}")), range(40)))
    assert set(store.load()) == stored
    assert len(stored) == 40
