"""Phrases that several commands use."""

UNDO = "`ralph-mem restore --last` undoes this."

_IRREGULAR_PLURALS = {"memory": "memories", "story": "stories", "fix": "fixes"}


def counted(count: int, noun: str = "memory") -> str:
    """As in "1 memory" and "2 memories"."""
    if count == 1:
        return f"1 {noun}"
    plural = _IRREGULAR_PLURALS.get(noun, f"{noun}s")
    return f"{count} {plural}"


def wiped_message(scope: str, count: int) -> str:
    if not count:
        return f"No {scope} memory found to wipe."
    return f"{scope.capitalize()} memory wiped: {counted(count)} archived. {UNDO}"
