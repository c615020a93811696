"""Keeping the index's rows as the pending changes leave them, so that no query has to know of those.

The table `pending` has the items of the pending files. It also keeps each row that an outcome has taken the place of.
When anything about an id changes, its rows are put back, and `Overlay` works out the outcome anew.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import orjson

from ralph_mem.formats.changes.pending import parse_line
from ralph_mem.formats.fields import all_fields, from_fields
from ralph_mem.formats.items import Extras, Item, NewMemory, PendingItem, as_memory
from ralph_mem.index import rows
from ralph_mem.index.sources import owning_scope
from ralph_mem.index.tables import Place, Tables
from ralph_mem.model.memory import Scope
from ralph_mem.store.pending.overlay import Overlay, second_text_id

_HERE = Scope.PROJECT.rank
_IDS = "(SELECT value FROM json_each(:ids))"


class _Role(StrEnum):
    #: A new memory, and a change or a receipt, as their pending files have them.
    NEW = "new"
    LINE = "line"
    #: A row of `memories`, and one of `extras`, that an outcome has taken the place of.
    COVERED = "covered"
    COVERED_EXTRAS = "covered extras"
    #: Marks a row of `memories` as an outcome.
    OUTCOME = "outcome"


class _PendingRow(NamedTuple):
    page: int
    tier: int
    branch: str | None
    id: str
    #: The id of the second text that it may give rise to.
    second_id: str | None
    role: str
    #: The rowid in `memories` of an outcome, or of the row that it covers.
    number: int | None = None
    fields: bytes | str = "{}"

    @property
    def place(self) -> Place:
        return Place(self.page, self.tier, owning_scope(self.tier), self.branch)

    @property
    def item(self) -> Item:
        fields = orjson.loads(self.fields)
        if self.role == _Role.LINE:
            return parse_line(fields)
        if self.role == _Role.COVERED_EXTRAS:
            return Extras(self.id, fields)
        return NewMemory(self.id, from_fields(fields)) if self.role == _Role.NEW else from_fields(fields)


def add_items(tables: Tables, place: Place, items: Iterable[PendingItem]) -> None:
    new_rows = []
    for item in items:
        role = _Role.NEW if isinstance(item, NewMemory) else _Role.LINE
        row = _PendingRow(place.page, place.tier, place.branch, item.id, second_text_id(item), role)
        new_rows.append(row._replace(fields=orjson.dumps(item.as_fields())))
    tables.insert("pending", new_rows)
    tables.touched.update(row.id for row in new_rows)


def settle(tables: Tables) -> None:
    """Work out anew each memory that this refresh has touched and that pending changes are about."""
    related = _find_related(tables)
    _uncover(tables, related)
    pending = [row for row in related if row.role in (_Role.NEW, _Role.LINE)]
    ids = _ids_parameter(_collect_ids(pending))
    query = f"SELECT page, tier, NULL, id, NULL, :role, NULL, fields FROM extras WHERE id IN {_IDS}"
    extras = [_PendingRow(*columns) for columns in tables.execute(query, ids | {"role": _Role.COVERED_EXTRAS})]
    found = tables.execute(f"SELECT DISTINCT tier FROM memories WHERE scope = {_HERE} AND id IN {_IDS}", ids)
    tiers = {tier for (tier,) in found} | {row.tier for row in pending}

    changed_here = {row.id for row in pending if row.tier == _HERE}
    covered: set[tuple[int, str]] = set()
    for tier in sorted(tiers):
        applying = [row for row in (*extras, *pending) if row.tier == tier]
        if tier != _HERE:
            # Our extras and changes count for another worktree's memories too. Its own count only there.
            applying = [row for row in (*extras, *pending) if row.tier == _HERE and row.role != _Role.NEW] + applying
        for memory_id in _cover(tables, tier, applying):
            covered.add((tier, memory_id))
            if memory_id in changed_here:
                covered.add((_HERE, memory_id))
    for row in extras:
        if (row.tier, row.id) in covered:
            tables.drop_extras(row.page, row.id)
            tables.insert("pending", [row])


def _find_related(tables: Tables) -> list[_PendingRow]:
    """The rows about the touched ids, in file order. An edit and its second text go together."""
    query = f"SELECT {rows.IN_FILE_ORDER}, m.* FROM pending m WHERE id IN {_IDS} OR second_id IN {_IDS}"
    by_position: dict[tuple[str, int], _PendingRow] = {}
    seen: set[str] = set()
    wanted = set(tables.touched)
    while wanted:
        seen |= wanted
        for page_order, rowid, *columns in tables.execute(query, _ids_parameter(wanted)):
            by_position[page_order, rowid] = _PendingRow(*columns)
        wanted = _collect_ids(by_position.values()) - seen
    return [by_position[position] for position in sorted(by_position)]


def _uncover(tables: Tables, related: list[_PendingRow]) -> None:
    """Put the rows of the main files back as they were."""
    for row in related:
        if row.role == _Role.OUTCOME:
            tables.drop_one(row.page, row.number or 0, row.id)
    for row in related:
        if row.role == _Role.COVERED:
            tables.add_one(row.place, row.number, as_memory(row.item))
        elif row.role == _Role.COVERED_EXTRAS:
            tables.add_extras(row.page, row.tier, [as_memory(row.item)])
    deletion = f"DELETE FROM pending WHERE role NOT IN ('{_Role.NEW}', '{_Role.LINE}') AND id IN {_IDS}"
    tables.execute(deletion, _ids_parameter({row.id for row in related}))


def _cover(tables: Tables, tier: int, applying: list[_PendingRow]) -> list[str]:
    """Replace one tier's memories with their outcomes under these extras and pending items. Returns their ids."""
    main: dict[str, _PendingRow] = {}
    query = f"""
        SELECT m.page, m.rowid, {rows.OWN_COLUMNS}, NULL FROM memories m
        WHERE tier = {tier} AND id IN {_IDS} ORDER BY {rows.IN_FILE_ORDER}
    """
    for page, number, *columns in tables.execute(query, _ids_parameter(_collect_ids(applying))):
        memory = rows.read_whole(columns)
        row = _PendingRow(page, tier, memory.elsewhere, memory.id, None, _Role.COVERED, number)
        main.setdefault(memory.id, row._replace(fields=orjson.dumps(all_fields(memory))))

    # A memory is listed where the main files have it, or else where its own file is.
    places = {row.id: row for row in applying if row.role == _Role.NEW} | main
    if tier == _HERE:
        # Or else where the change that brings it is. Another worktree's change brings back no memory that we had.
        changes = (row for row in applying if row.role != _Role.COVERED_EXTRAS)
        places = {memory_id: row for row in changes for memory_id in _collect_ids([row])} | places

    outcomes = Overlay(row.item for row in (*main.values(), *applying)).outcomes
    covered = [memory_id for memory_id in outcomes if memory_id in places]
    for memory_id in covered:
        row = places[memory_id]
        if memory_id in main:
            tables.drop_one(row.page, row.number or 0, memory_id)
            tables.insert("pending", [row])
        if outcome := outcomes[memory_id]:
            number = tables.add_one(row.place, row.number, outcome)
            tables.insert("pending", [_PendingRow(row.page, tier, row.branch, memory_id, None, _Role.OUTCOME, number)])
    return covered


def _collect_ids(pending_rows: Iterable[_PendingRow]) -> set[str]:
    return {memory_id for row in pending_rows for memory_id in (row.id, row.second_id) if memory_id}


def _ids_parameter(memory_ids: set[str]) -> dict[str, str]:
    return {"ids": orjson.dumps(sorted(memory_ids)).decode()}
