"""Whether the lines that a memory cites, or the code that a snippet copied, are still in their file."""

from ralph_mem.formats import snippet
from ralph_mem.git import questions
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import Memory, MemoryType
from ralph_mem.project import fingerprints
from ralph_mem.project.baselines import baseline_of
from ralph_mem.project.code import Code, lines_in
from ralph_mem.project.history import FOREVER, History


class CitedLines:
    """One citation's lines as the memory knew them."""

    def __init__(self, memory: Memory, written: str, history: History | None) -> None:
        self._citation = Citation.parse(written)
        self._history = history
        self.copied = copied_code(memory, written)
        self._marks: list[str] = []
        if self.copied is None:
            self._marks = fingerprints.marks_for(written, memory) or self._marks_from_history(memory)

    @property
    def are_known(self) -> bool:
        return self.copied is not None or bool(self._marks)

    def place_in(self, file: Code, path: str) -> Citation | None:
        """Where they stand in the file, which is now at `path`. None if they have changed."""
        citation = self._citation._replace(path=path)
        if self.copied is None:
            return fingerprints.place_of(file, citation, self._marks)
        if citation.first and file.has_at(self.copied, citation.first):
            return citation
        first = file.first_line_of(self.copied)
        if first is None:
            return None
        if len(self.copied.lines) == 1:
            return Citation(path, first)
        return Citation(path, first, first + len(self.copied.lines) - 1)

    def were_in(self, commit: str, paths: list[str]) -> bool:
        return any(self.place_in(self._code_at(commit, path), path) for path in paths)

    def _marks_from_history(self, memory: Memory) -> list[str]:
        """For a citation that was written by hand, or before there were fingerprints."""
        if self._history is None or not self._citation.first:
            return []
        commit, is_committed = baseline_of(self._history, memory)
        # By its date alone, the memory may have seen lines that were not yet committed.
        if commit is None or (not is_committed and commit == self._history.checkout.head):
            return []
        key = f"lines {self._citation} {commit}"
        mark = self._history.fact(key, FOREVER)
        if mark is None:
            mark = fingerprints.mark_of(self._code_at(commit, self._citation.path), self._citation)
            self._history.note(key, FOREVER, mark)
        return list(filter(None, [mark]))

    def _code_at(self, commit: str, path: str) -> Code:
        if self._history is None or not (data := questions.file_at(self._history.checkout, commit, path)):
            return Code([])
        return Code(lines_in(data))


def copied_code(memory: Memory, written: str) -> Code | None:
    """The code of a snippet, if this is the citation that it was copied from."""
    if memory.memory_type is not MemoryType.SNIPPET or written != memory.files[0]:
        return None
    _, code = snippet.split(memory.content)
    if not code or not code.strip():
        return None
    return Code(code.rstrip("\n").split("\n"))
