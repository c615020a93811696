"""Laying pending changes over the index's rows, so that no query has to know of them.

The table `pending` has what the pending files hold. It also keeps each row that an outcome has taken the place of, to
put back when the changes to that memory come or go.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import orjson

from ralph_mem.formats.changes.pending import from_line
from ralph_mem.formats.fields import Fields, all_fields, from_fields, side_fields, stand_in, with_extras
from ralph_mem.formats.items import NewMemory, PendingItem
from ralph_mem.index import rows
from ralph_mem.index.rows import Place, Tables
from ralph_mem.index.tiers import scope_of
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store.pending.overlay import Overlay, Waiting, rival_id

_HERE = Scope.PROJECT.rank
_ONE_OF_THE_IDS = "id IN (SELECT value FROM json_each(?))"


class _Role(StrEnum):
    #: A new memory, as its pending file has it.
    ARRIVAL = "arrival"
    #: An amendment or a receipt, as its pending file has it.
    LINE = "line"
    #: Marks a row of `memories` as the result of pending changes.
    OUTCOME = "outcome"
    #: A row of `memories` that pending changes have replaced or deleted.
    COVERED = "covered"
    #: A row of `annotations` that an outcome has taken in.
    COVERED_SIDE_LINE = "covered side line"


class _Row(NamedTuple):
    page: int
    tier: int
    branch: str | None
    id: str
    rival: str | None
    role: str
    #: The rowid in `memories` of an outcome, or of the row that it covers.
    number: int | None = None
    fields: bytes = b"{}"

    @property
    def ids(self) -> list[str]:
        """Its memory's id, and that of the rival that it may give rise to."""
        return [name for name in (self.id, self.rival) if name]

    @property
    def place(self) -> Place:
        return Place(self.page, self.tier, scope_of(self.tier), self.branch)

    @property
    def memory(self) -> Memory:
        return from_fields(orjson.loads(self.fields))

    @property
    def item(self) -> PendingItem:
        if self.role == _Role.ARRIVAL:
            return NewMemory(self.id, self.memory)
        return from_line(orjson.loads(self.fields))


def add_items(tables: Tables, place: Place, items: Iterable[PendingItem]) -> None:
    new = []
    for item in items:
        if isinstance(item, NewMemory):
            role, fields = _Role.ARRIVAL, all_fields(item.memory)
        else:
            role, fields = _Role.LINE, item.as_fields()
        row = _Row(place.page, place.tier, place.branch, item.id, rival_id(item), role)
        new.append(row._replace(fields=orjson.dumps(fields)))
    tables.insert("pending", new)
    tables.touched.update(row.id for row in new)


def settle(tables: Tables) -> None:
    """Work out anew each memory that this refresh has touched and that pending changes are about."""
    found = _related_rows(tables)
    _uncover(tables, found)
    held = [row for row in found if row.role in (_Role.ARRIVAL, _Role.LINE)]
    ours = [row for row in held if row.tier == _HERE]
    memory_ids = _as_json(_ids_in(held))
    query = f"SELECT DISTINCT tier FROM memories WHERE scope = {_HERE} AND {_ONE_OF_THE_IDS}"
    tiers = {row.tier for row in held} | {tier for (tier,) in tables.execute(query, (memory_ids,))}
    side_lines = _side_lines(tables, memory_ids)
    changed_here = {row.id for row in ours}
    covered: set[tuple[int, str]] = set()
    for tier in sorted(tiers):
        # Our side lines and changes count for another worktree's memories too. Its own count only there.
        items = ours
        if tier != _HERE:
            items = [row for row in ours if row.role == _Role.LINE] + [row for row in held if row.tier == tier]
        lines = [row for row in side_lines if row.tier in (_HERE, tier)]
        for memory_id in _lay_over(tables, tier, items, lines):
            covered.add((tier, memory_id))
            if memory_id in changed_here:
                covered.add((_HERE, memory_id))
    for row in side_lines:
        if (row.tier, row.id) in covered:
            tables.drop_extras(row.page, row.id)
            tables.insert("pending", [row])


def _related_rows(tables: Tables) -> list[_Row]:
    """The rows about the touched ids, in file order. An edit and the rival that it may give rise to go together."""
    query = f"""
        SELECT {rows.IN_FILE_ORDER}, m.* FROM pending m
        WHERE id IN (SELECT value FROM json_each(:ids)) OR rival IN (SELECT value FROM json_each(:ids))
    """
    found: dict[tuple[str, int], _Row] = {}
    seen: set[str] = set()
    wanted = set(tables.touched)
    while wanted:
        seen |= wanted
        for page_order, rowid, *columns in tables.execute(query, {"ids": _as_json(wanted)}):
            found[page_order, rowid] = _Row(*columns)
        wanted = _ids_in(found.values()) - seen
    return [found[position] for position in sorted(found)]


def _uncover(tables: Tables, found: Sequence[_Row]) -> None:
    """Put the rows of the main files back as they were."""
    for row in found:
        if row.role == _Role.OUTCOME:
            tables.drop_one(row.page, row.number or 0, row.id)
    for row in found:
        if row.role == _Role.COVERED:
            tables.add_one(row.place, row.number, row.memory)
        elif row.role == _Role.COVERED_SIDE_LINE:
            tables.add_extras(row.page, row.tier, [with_extras(stand_in(row.id), orjson.loads(row.fields))])
    removal = f"DELETE FROM pending WHERE role NOT IN ('{_Role.ARRIVAL}', '{_Role.LINE}') AND {_ONE_OF_THE_IDS}"
    tables.execute(removal, (_as_json({row.id for row in found}),))


def _lay_over(tables: Tables, tier: int, items: list[_Row], side_lines: list[_Row]) -> list[str]:
    """Replace one tier's rows with their outcomes, and return their ids."""
    waiting = Waiting(row.item for row in items)
    main = _main_rows(tables, tier, _as_json(waiting.ids))
    extras = _extras_by_id(side_lines)
    whole = {name: with_extras(row.memory, extras.get(name, {})) for name, row in main.items()}
    # A new memory is listed where its own file is, or else where the change that brings it is.
    homes: dict[str, _Row] = {}
    for row in items:
        if row.tier == tier:
            homes |= dict.fromkeys(row.ids, row)
    arrivals = {row.id: row for row in items if row.role == _Role.ARRIVAL}
    homes |= arrivals

    laid = []
    for memory_id, outcome in Overlay(whole, extras, waiting).outcomes.items():
        if tier != _HERE and memory_id not in main and memory_id not in arrivals:
            # Another worktree's edit does not bring back what this checkout has, or has had.
            continue
        home = main.get(memory_id) or homes[memory_id]
        if memory_id in main:
            tables.drop_one(home.page, home.number or 0, memory_id)
            tables.insert("pending", [home])
        if outcome:
            number = tables.add_one(home.place, home.number, outcome)
            tables.insert("pending", [_Row(home.page, tier, home.branch, memory_id, None, _Role.OUTCOME, number)])
        laid.append(memory_id)
    return laid


def _extras_by_id(side_lines: list[_Row]) -> dict[str, Fields]:
    """The side fields of each memory, from all of its lines together."""
    extras: dict[str, Fields] = {}
    for line in side_lines:
        so_far = with_extras(stand_in(line.id), extras.get(line.id, {}))
        extras[line.id] = side_fields(with_extras(so_far, orjson.loads(line.fields)))
    return extras


def _main_rows(tables: Tables, tier: int, memory_ids: str) -> dict[str, _Row]:
    """The first row for each id, without its side line."""
    query = f"""
        SELECT m.page, m.rowid, {rows.OWN_COLUMNS}, NULL FROM memories m
        WHERE tier = {tier} AND {_ONE_OF_THE_IDS} ORDER BY {rows.IN_FILE_ORDER}
    """
    main: dict[str, _Row] = {}
    for page, number, *columns in tables.execute(query, (memory_ids,)):
        memory = rows.read_whole(columns)
        fields = orjson.dumps(all_fields(memory))
        main.setdefault(memory.id, _Row(page, tier, memory.elsewhere, memory.id, None, _Role.COVERED, number, fields))
    return main


def _side_lines(tables: Tables, memory_ids: str) -> list[_Row]:
    query = f"SELECT page, tier, id, fields FROM annotations WHERE {_ONE_OF_THE_IDS}"
    found = tables.execute(query, (memory_ids,))
    role = _Role.COVERED_SIDE_LINE
    return [_Row(page, tier, None, name, None, role, None, fields.encode()) for page, tier, name, fields in found]


def _ids_in(found: Iterable[_Row]) -> set[str]:
    memory_ids = set()
    for row in found:
        memory_ids.update(row.ids)
    return memory_ids


def _as_json(memory_ids: set[str]) -> str:
    return orjson.dumps(sorted(memory_ids)).decode()
