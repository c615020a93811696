"""What a command has to show, and the one function that chooses the format."""

from collections.abc import Sequence

from ralph_mem.cli import output
from ralph_mem.formats import render
from ralph_mem.model.memory import Memory


class Result:
    """A method for each format, of which `present` calls one. A subclass defines those that its command offers.

    Text is returned printable and with its last line feed. A result that sets `memories` has json, markdown and quiet.
    """

    memories: Sequence[Memory] = ()

    def text(self) -> str:
        """For people. This is the format table."""
        return ""

    def document(self) -> object:
        """For programs. This is the format json."""
        return [render.memory_json(memory) for memory in self.memories]

    def markdown(self) -> str:
        """The format markdown, which the graph commands call human, as `rai` does."""
        return render.markdown(self.memories)

    def quiet(self) -> str:
        return "".join(f"{render.one_line(memory.id)}\n" for memory in self.memories)

    def compact(self) -> str:
        raise NotImplementedError

    def agent(self) -> str:
        raise NotImplementedError

    def hint(self) -> str | None:
        """A remark that follows on stderr, in every format but json."""
        return None


def present(result: Result, format: str, path: str | None = None) -> None:
    """Print a result, or write it to the file at `path`."""
    if format == "json":
        output.write(render.json_text(result.document(), indent=True) + "\n", path)
        return
    renderers = {
        "table": result.text,
        "markdown": result.markdown,
        "human": result.markdown,
        "quiet": result.quiet,
        "compact": result.compact,
        "agent": result.agent,
    }
    output.write(renderers[format](), path)
    if hint := result.hint():
        output.notice(hint)


class Document(Result):
    """A JSON document, with nothing to say to people."""

    def __init__(self, document: object) -> None:
        self._document = document

    def document(self) -> object:
        return self._document


class Message(Document):
    """One line for people, and a small document for programs."""

    def __init__(self, message: str, document: object) -> None:
        super().__init__(document)
        self._message = message

    def text(self) -> str:
        return output.line(self._message)


class ChangedMemories(Result):
    """The memories that a command changed. People get one line about them."""

    def __init__(self, message: str, memories: Sequence[Memory]) -> None:
        self._message = message
        self.memories = memories

    def text(self) -> str:
        return output.line(self._message)


class ChangedMemory(ChangedMemories):
    """The one memory that a command changed. Its document is an object, not a list."""

    def __init__(self, message: str, memory: Memory) -> None:
        super().__init__(message, [memory])
        self.memory = memory

    def document(self) -> dict[str, object]:
        return render.memory_json(self.memory)
