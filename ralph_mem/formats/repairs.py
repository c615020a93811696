"""Until its last caller has moved."""

from ralph_mem.formats.fields import REPEAT_KEY as KEY
from ralph_mem.formats.memories_md.merge import set_repeat_mark as with_mark

__all__ = ["KEY", "with_mark"]
