"""Links between memories."""

import pytest

from ralph_mem import NotFoundError


def test_links_are_made_or_written_and_shown_both_ways(folder):
    memory = folder.memory
    node, record = memory.add("", "node", title="Build cache"), memory.pattern_add("A record")
    entry = memory.add(f"See [[build CACHE]] and {record.id}, but not [[nothing]].")
    for why in ("first", "because"):
        folder.run("link", record.id, node.id, "--why", why)
    memory.link(node.id, record.id)
    assert set(folder.get(node.id).links) == {
        (record.id, None, False),
        (record.id, "because", True),
        (entry.id, None, True),
    }
    assert {hub.memory.id: hub.edges for hub in memory.hubs()} == {node.id: 3, record.id: 3, entry.id: 2}
    assert len(folder.json("show", node.id, entry.id)) == 2
    folder.run("unlink", record.id, node.id)
    memory.delete(entry.id)
    assert folder.get(node.id).links == ((record.id, None, False),)
    with pytest.raises(NotFoundError):
        memory.unlink(node.id, memory.add("Alone").id)


def test_a_link_to_a_purged_memory_dangles_until_it_is_unlinked(folder):
    source, target = folder.memory.link(folder.memory.add("One").id, folder.memory.add("Two").id)
    folder.memory.delete(target.id)
    folder.run("graph", "validate")
    folder.memory.delete(target.id, purge=True)
    assert "dangling edge" in folder.run("graph", "validate", status=1).stdout
    folder.run("unlink", source.id, target.id)
    folder.run("graph", "validate")


def test_links_follow_a_memory_whose_id_changes_with_its_type(folder):
    record, other = folder.memory.pattern_add("Text"), folder.memory.add("Other")
    folder.memory.link(other.id, record.id)
    moved = folder.memory.edit(record.id, memory_type="fix")
    assert [link.other for link in folder.get(other.id).links] == [moved.id]
    assert folder.notices[-1] == f"{record.id} is now {moved.id}."
