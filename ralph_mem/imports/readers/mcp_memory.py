"""The file of the MCP reference memory server: entities with observations, and relations between them."""

from ralph_mem.formats.fields import Fields, as_list, as_text
from ralph_mem.imports.contents import Contents, ImportedFile
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, text_key


def recognizes(file: ImportedFile) -> bool:
    return any(_kind(row.fields) in ("entity", "relation") for row in file.json_lines.rows)


def read(file: ImportedFile) -> Contents:
    contents = Contents("the MCP memory server's file")

    def add(text: str, place: str) -> None:
        contents.add(Memory(ids.derived_entry_id(text_key(text)), MemoryType.CONTEXT, text), place)

    for line, fields in file.records(contents):
        name = as_text(fields.get("name"))
        relation = [as_text(fields.get(key)) or "" for key in ("from", "relationtype", "to")]
        if _kind(fields) == "entity" and name:
            entity_type = as_text(fields.get("entitytype"))
            subject = f"{name} ({entity_type})" if entity_type else name
            observations = [text for each in as_list(fields.get("observations")) if (text := as_text(each))]
            if not observations:
                contents.skip(line, "an entity with no observations", subject)
            for observation in observations:
                add(f"{subject}: {observation}", place=name)
        elif _kind(fields) == "relation" and all(relation):
            add(" ".join(relation), place=" ".join(relation))
        else:
            contents.skip(line, "neither a named entity nor a whole relation", str(fields))
    return contents


def _kind(fields: Fields) -> str:
    return (as_text(fields.get("type")) or "").lower()
