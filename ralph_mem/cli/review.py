"""Review and exchange: diff, log, view, import and export."""

from __future__ import annotations

import sys
import threading
import webbrowser
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import (
    command,
    format_option,
    id_argument,
    output_option,
    scope_option,
    secret_option,
    shown_scope_option,
)
from ralph_mem.cli.output import cut, memory_row, notice, show, styled, summarize, table
from ralph_mem.formats.fields import ballot_fields, without_empty
from ralph_mem.formats.render import ballot_text, code_span, counted, label, memory_json, one_line
from ralph_mem.model.change import NAMING_PARTS, Difference, Edit
from ralph_mem.model.errors import InvalidInputError
from ralph_mem.review.word_diff import changed_words

if TYPE_CHECKING:
    from ralph_mem.review.log import LogEntry

_BULLET_WIDTH = 300
_VALUE_WIDTH = 200
_CHANGE_WIDTH = len("superseded")
_SHORT_COMMIT = 7
# What is said when an edit brings a value, and when it takes one away.
_VERBS = {
    "pin": ("pinned", "unpinned"),
    "supersedes": ("supersedes", "no longer supersedes"),
    "overrides": ("overrides", "no longer overrides"),
    "link": ("linked to", "unlinked from"),
    "file": ("cites", "no longer cites"),
    "tag": ("tagged", "untagged"),
    "allowed credentials": ("has more allowed credentials", "has fewer allowed credentials"),
}
_PARTS_WITHOUT_VALUE = ("pin", "allowed credentials")


@command("diff", "diff", "diff origin/main --format markdown", "diff main...feature")
@click.argument("revision", default="HEAD")
@format_option("table", "json", "markdown")
def diff(revision: str, format: str) -> None:
    """List what happened to the memories since this branch left a revision.

    That includes what it adds to the review queue, also by changing code. A...B is what B did since it left A, and
    A..B compares two commits as they are. Neither needs a checkout.
    """
    differences = open_workspace().diff(revision)
    if not differences:
        message = f"No memory changes {'in' if '..' in revision else 'since'} {revision}"
        show(format, table=message, markdown=message, json=[])
        return
    # Votes are many and seldom need a look, so they share one line.
    voted = [each for each in differences if each.change == "voted"]
    listed = [each for each in differences if each.change != "voted"]
    show(
        format,
        table=_diff_table(listed, voted),
        markdown=_diff_markdown(listed, voted),
        json=map(_difference_json, differences),
    )


def _diff_table(listed: list[Difference], voted: list[Difference]) -> Iterator[str]:
    lines = table({"CHANGE": each.change, **memory_row(each.memory)} for each in listed)
    yield from islice(lines, 1)  # The headings
    for difference, row in zip(listed, lines, strict=True):
        yield row
        yield from (f"  {phrase.text()}" for phrase in _describe_edits(difference))
    if voted:
        yield "Votes: " + ", ".join(f"{one_line(each.memory.id)} ({_describe_votes(each)})" for each in voted)
        yield from (f"  {phrase.text()}" for phrase in _describe_reasons(voted))


def _diff_markdown(listed: list[Difference], voted: list[Difference]) -> Iterator[str]:
    yield "## Memory changes"
    for change, differences in groupby(listed, attrgetter("change")):
        yield f"\n### {change.capitalize()}\n"
        for difference in differences:
            memory = difference.memory
            text = cut(summarize(memory, with_doubts=False), _BULLET_WIDTH)
            yield f"- {code_span(memory.id)} ({memory.memory_type}): {code_span(text)}"
            phrases = _describe_edits(difference) + [_Phrase("", doubt) for doubt in memory.doubts]
            yield from (f"  - {phrase.markdown()}" for phrase in phrases)
    if voted:
        yield "\n### Voted\n"
        yield ", ".join(f"{code_span(each.memory.id)} ({_describe_votes(each)})" for each in voted)
    if reasons := _describe_reasons(voted):
        yield ""
        yield from (f"- {phrase.markdown()}" for phrase in reasons)


@command("log", "log a101", "log mem-1772400001-a101 --format json")
@id_argument()
@shown_scope_option()
@format_option("table", "json", "markdown")
def log(id: str, scope: str | None, format: str) -> None:
    """Tell a memory's life from git's history and the journal, even after its removal.

    That is who added it and during which task, each text that it has had, and each vote with its reason.
    """
    events = open_workspace().log(id, scope=scope)
    show(format, table=_log_table(events), markdown=_log_markdown(events), json=map(_event_json, events))


def _log_table(events: list[LogEntry]) -> Iterator[str]:
    yield styled(one_line(events[-1].difference.memory.id), fg="yellow", bold=True)
    for event in events:
        yield ""
        yield styled(event.difference.change.ljust(_CHANGE_WIDTH), f" {_describe_origin(event).text()}", bold=True)
        yield from (f"  {phrase.text()}" for phrase in _describe_event(event))
        yield from (f"  > {line}".rstrip() for line in _new_text(event.difference).splitlines())


def _log_markdown(events: list[LogEntry]) -> Iterator[str]:
    yield f"## History of {code_span(events[-1].difference.memory.id)}\n"
    for event in events:
        yield f"- **{event.difference.change.capitalize()}** {_describe_origin(event).markdown()}"
        yield from (f"  - {phrase.markdown()}" for phrase in _describe_event(event))
        if text := _new_text(event.difference).strip():
            yield f"  - {code_span(text)}"


def _new_text(difference: Difference) -> str:
    """The whole text, if this event gave it to the memory."""
    if difference.change in ("added", "present", "drafted") or any(edit.part == "text" for edit in difference.edits):
        return difference.memory.content
    return ""


# How diff and log put a change in words, and in JSON


class _Phrase(NamedTuple):
    """Our own words, and then stored text, which must not become markup."""

    words: str
    stored: str = ""

    def text(self) -> str:
        return one_line(f"{self.words} {self.stored}")

    def markdown(self) -> str:
        if not self.stored.strip():
            return self.words
        return f"{self.words} {code_span(self.stored)}".lstrip()


def _describe_origin(event: LogEntry) -> _Phrase:
    if commit := event.commit:
        day = commit.time.partition("T")[0]
        return _Phrase(f"{day} {commit.id[:_SHORT_COMMIT]}", f"{commit.author}: {commit.subject}")
    if event.at:
        return _Phrase(f"{event.at.partition('T')[0]} not committed")
    return _Phrase("not committed")


def _describe_event(event: LogEntry) -> list[_Phrase]:
    difference, memory = event.difference, event.difference.memory
    if difference.change == "voted":
        ballots = [_Phrase("", ballot_text(ballot)) for ballot in difference.ballots if ballot.source or ballot.why]
        return [_Phrase(_describe_votes(difference)), *ballots]
    if difference.change == "superseded":
        return [_Phrase("by", f"{other.id} {label(other)}") for other in difference.named]
    phrases = []
    if difference.change in ("added", "present"):
        phrases.append(_Phrase(f"type: {memory.memory_type}"))
        if memory.title:
            phrases.append(_Phrase("title:", memory.title))
        if memory.task:
            phrases.append(_Phrase("during", f"{memory.task} {event.task_text or ''}"))
    return phrases + _describe_edits(difference)


def _describe_edits(difference: Difference) -> list[_Phrase]:
    labels = {memory.id: label(memory) for memory in difference.named}
    edits = dict.fromkeys(_describe_edit(edit, labels) for edit in difference.edits)
    return [*edits, *(_Phrase("needs review:", reason) for reason in difference.review)]


def _describe_edit(edit: Edit, labels: dict[str, str]) -> _Phrase:
    if edit.part == "text":
        words = changed_words(edit.old or "", edit.new or "")
        return _Phrase("text:", words) if words else _Phrase("text: only white space")
    if edit.part not in _VERBS or (edit.old and edit.new):
        values = " → ".join(cut(value or "none", _VALUE_WIDTH) for value in (edit.old, edit.new))
        part, _, key = edit.part.partition(".")
        return _Phrase(f"{part}:", f"{key} {values}".lstrip())
    brought, took = _VERBS[edit.part]
    verb = brought if edit.new else took
    if edit.part in _PARTS_WITHOUT_VALUE:
        return _Phrase(verb)
    value = edit.new or edit.old or ""
    if edit.part in NAMING_PARTS and value in labels:
        value += f" {labels[value]}"
    if edit.why:
        value += f" ({edit.why})"
    return _Phrase(verb, value)


def _describe_votes(difference: Difference) -> str:
    """Such as "+2 up, -1 down"."""
    counts = zip(difference.gained_votes, ("up", "down"), strict=True)
    return ", ".join(f"{count:+} {direction}" for count, direction in counts if count) or "same totals"


def _describe_reasons(voted: list[Difference]) -> list[_Phrase]:
    reasons = []
    for difference in voted:
        subject = f"{difference.memory.id} ({label(difference.memory)})"
        reasons += [_Phrase("", f"{subject} {ballot_text(ballot)}") for ballot in difference.ballots if ballot.why]
        reasons += [_Phrase("needs review:", f"{subject} {reason}") for reason in difference.review]
    return reasons


def _difference_json(difference: Difference) -> dict[str, object]:
    edits = []
    for edit in difference.edits:
        words = {"words": changed_words(edit.old or "", edit.new or "")} if edit.part == "text" else {}
        edits.append(without_empty(edit._asdict()) | words)
    ballots = [ballot_fields(ballot) for ballot in difference.ballots]
    more = {"before": difference.before, "edits": edits, "ballots": ballots, "review": [*difference.review]}
    return {"change": difference.change, **memory_json(difference.memory), **without_empty(more)}


def _event_json(event: LogEntry) -> dict[str, object]:
    document = _difference_json(event.difference) | {"commit": None}
    if commit := event.commit:
        document["commit"] = {"id": commit.id, "author": commit.author, "time": commit.time, "subject": commit.subject}
    return document | without_empty({"at": event.at, "task_text": event.task_text})


@command("view", "view", "view --serve --no-open", "view -o memory.html")
@click.option("--serve", is_flag=True, help="Serve the live page, even outside a terminal.")
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="Write an offline copy to hand on.")
@click.option("--open/--no-open", "opens", default=None, help="Open it in a browser. Default: when run in a terminal.")
@scope_option(help="Show this scope only. With -o, project by default.")
@format_option()
def view(serve: bool, path: str | None, opens: bool | None, scope: str | None, format: str) -> None:
    """Review, search and edit the memory in a browser.

    In a terminal, this serves a live page on 127.0.0.1 until Ctrl-C. Elsewhere, or with -o or --no-open, it writes
    one offline page that is read-only.
    """
    if serve and path:
        raise click.UsageError("--serve writes no file. Leave out either it or -o.")
    workspace = open_workspace()
    opens = sys.stdout.isatty() if opens is None else opens
    if serve or (opens and sys.stdout.isatty() and not path):
        _serve(workspace.root, scope, format, opens=opens)
        return
    page = workspace.view(path, scope=scope)
    show(format, table=str(page), json={"path": str(page)})
    if opens:
        webbrowser.open(page.as_uri())


def _serve(root: Path, scope: str | None, format: str, *, opens: bool) -> None:
    from ralph_mem.serve import server  # Loads http.server and all of the page, which diff and log do without.

    def announce(address: str) -> None:
        show(format, table=address, json={"url": address}, hint="Serving the page until Ctrl-C.")
        sys.stdout.flush()
        if opens:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    server.serve(root, scope, announce, lambda text: notice(f"Warning: {text}"))


@command("import", "import .ra-aid/pk.db", "import CLAUDE.md notes/ --dry-run")
@click.argument("path", type=click.Path(), nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Only say what would be taken.")
@click.option("--again", is_flag=True, help="Also take what was imported before and has been deleted since.")
@scope_option(help="Where to store it. By default project, personal for what git ignores, or as an export says.")
@secret_option
@format_option()
def import_(path: tuple[str, ...], dry_run: bool, format: str, **options: Any) -> None:
    """Import Markdown, another tool's memory, or an export."""
    report = open_workspace().import_file(path, dry_run=dry_run, **options)
    counts: Counter[str] = Counter(memory.memory_type.value for memory in report.added)
    counts += Counter(link=report.links, task=report.tasks)
    taken = ", ".join(counted(count, kind) for kind, count in counts.items()) or "nothing"
    totals = f"{taken} from {report.kind}; {report.present} already here, {len(report.skipped)} skipped"
    others = {
        "updated": len(report.updated),
        "with new votes": report.voted,
        "archived": len(report.retired),
        "left deleted": report.deleted,
    }
    totals += "".join(f", {count} {what}" for what, count in others.items() if count)
    document = {
        "kind": report.kind,
        "imported": counts,
        "present": report.present,
        "skipped": report.skipped,
        "updated": [memory.id for memory in report.updated],
        "archived": [memory.id for memory in report.retired],
        "deleted": report.deleted,
        "voted": report.voted,
    }
    lines = [*table(map(memory_row, report.added)), f"Would import {totals}"] if dry_run else [f"Imported {totals}"]
    show(format, table=lines, json=document)
    if report.is_all_refused:
        raise InvalidInputError("There is nothing to import, since all of it was refused. The warnings say why.")


@command("export", "ralph-mem export > ~/memory-backup.json", "export --scope project -o memory.json")
@output_option
@shown_scope_option(help="Export this scope only.")
@format_option("json")
def export(path: str | None, scope: str | None, format: str) -> None:
    """Print all memory as JSON that `import` reads.

    A file that git would commit gets project memory only.
    """
    show(format, json=open_workspace().export(scope=scope), path=path)
