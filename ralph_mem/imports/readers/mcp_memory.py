"""The file of the MCP reference memory server: entities with observations, and relations between them."""

from ralph_mem.formats.fields import Fields, as_list, as_text
from ralph_mem.formats.jsonl.table import Table
from ralph_mem.imports.readers.contents import Contents, records
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, concept


def is_record(fields: Fields) -> bool:
    return _kind(fields) in ("entity", "relation")


def read(table: Table) -> Contents:
    contents = Contents("the MCP memory server's file")
    for line, fields in records(table, contents):
        name = as_text(fields.get("name"))
        relation = [as_text(fields.get(key)) or "" for key in ("from", "relationtype", "to")]
        if _kind(fields) == "entity" and name:
            _add_observations(contents, line, name, fields)
        elif _kind(fields) == "relation" and all(relation):
            text = " ".join(relation)
            _add(contents, text, place=text)
        else:
            contents.skip(line, "neither a named entity nor a whole relation", str(fields))
    return contents


def _kind(fields: Fields) -> str:
    return (as_text(fields.get("type")) or "").lower()


def _add_observations(contents: Contents, line: int, name: str, entity: Fields) -> None:
    subject = name
    if entity_type := as_text(entity.get("entitytype")):
        subject += f" ({entity_type})"
    observations = [text for each in as_list(entity.get("observations")) if (text := as_text(each))]
    if not observations:
        contents.skip(line, "an entity with no observations", subject)
    for observation in observations:
        _add(contents, f"{subject}: {observation}", place=name)


def _add(contents: Contents, text: str, place: str) -> None:
    contents.add(Memory(ids.derived_entry_id(concept(text)), MemoryType.CONTEXT, text), place)
