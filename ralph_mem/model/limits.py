"""Bounds far above real use, so that bad input is refused before it costs time or memory."""

MEBIBYTE = 1 << 20

MAX_TEXT_BYTES = MEBIBYTE
# One entry or record as its file holds it. Quoted or escaped, a text is up to six times as long.
MAX_ENTRY_BYTES = 8 * MEBIBYTE
MAX_FILE_BYTES = 128 * MEBIBYTE
# For the files that hold one thing: a note, settings, a cited source file.
MAX_SMALL_FILE_BYTES = 4 * MEBIBYTE
MAX_TAGS = 100
MAX_TAG_CHARACTERS = 200
# For a title, a path or a link's reason.
MAX_LABEL_CHARACTERS = 1000
MAX_NESTING = 64
# Counted with aliases expanded.
MAX_YAML_VALUES = 100_000
# The text that the aliases of one front matter repeat.
MAX_YAML_ALIASED_BYTES = MEBIBYTE // 2

# Seconds, unless a setting says otherwise.
LOCK_TIMEOUT = 30.0
