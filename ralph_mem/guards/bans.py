"""A memory's guards: those that it was given, and the plain bans in its text.

Bans are read narrowly, since a wrong hold costs trust. A ban is an order that opens a clause, and has no condition
that a command's words could not show.
"""

import re
from collections.abc import Iterator

from ralph_mem.guards.match import COMMAND, EDIT, MENTION, Guard, is_narrower, names_a_program
from ralph_mem.model.memory import SIGNAL_TYPES, Memory

# Of a longer text, only the start is read.
_MAX_CHARACTERS = 20_000
_MOST_MENTIONS = 30
_CLAUSE_CHARACTERS = 80

_SIGNS_OF_A_BAN = ("never", "do not", "don't", "don\u2019t", "dont", "must not", "should not")
_FENCED = r"(?ms)^[ \t]*+(```|~~~).*?(?:^[ \t]*+\1|\Z)"
_CODE = r"`([^`\n]{1,200})`"
_NEGATION = r"(?:never(?:\ ever)?|do\ not(?:\ ever)?|don['\u2019]?t(?:\ ever)?)"
_PATH = r"(?:`[^`\s]{1,200}`|[\w.*/@-]{0,200}[\w*/])"
# Markdown's marks, and emoji.
_ORNAMENTS = r"[-*+_>\#\ \t\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]{0,12}+"
_BAN = rf"""(?imx)
    (?: ^(?:\d\d?\))? | (?<=[.;:!,(\u2013\u2014]) | (?<=\ -) | \b(?:so|and|but)(?=\ ) ) {_ORNAMENTS} (?:please\ )?
    (?: {_NEGATION} | (?:you|agents?)\ (?:must|should)\ (?:not|never) ) [*_]{{0,3}} \s
    (?: (?: (?P<run>run|execute|invoke)\s | (?:use|call)\s )?
        (?P<commands> `[^`\n]++` (?: ,?\ (?:n?or\ )? `[^`\n]++` )* )
      | (?:manually\ |directly\ |hand[-\ ])? (?:edit|modify|change|touch|write\ to|overwrite) \s
        (?: (?:any(?:thing)?\ |the\ )? (?:generated\ )? (?:files?\ )? (?:in\ |under\ )? )
        (?P<paths> {_PATH} (?: (?:,?\ (?:n?or|and)|,)\ {_PATH} )* ) (?:\ (?:files?|folders?|director(?:y|ies)))?
        (?= [*_]{{0,3}} (?: \s*$ | \.(?!\w) | [,;:!)] | \ [-\u2013\u2014(] | \ or\ (?:any|the|other)\b
          | \ (?:by\ hand|directly|manually|yourself|again|because|since|as|without|unless)\b ) )
    )
"""
_BANNABLE_PATH = r"(?!/)(?:[\w.*/@-]|(?<=/)[\[($][\w.\[-]*+[\])]*+)*(?:/[\w.*@-]*|\.[A-Za-z]\w*)|[A-Z][a-z]+file"
_PASSIVE_BAN = rf"""(?x) (?<![\w./`-]) ({_PATH}) \ (?:must|should)\ (?:not|never)\ be\ (?:hand-)?(?:edited|modified)
    (?! \ (?:if|when|while|before|after|during) )
"""
# A sentence that starts like this, or a ban that goes on like that, holds only at some times or in some places.
_TIME = r"(?:if|when(?:ever)?|while|after|before|until|during)"
_PLACE = r"(?:in|on)\ (?:local\ |the\ )?`?(?:prod|production|staging|CI|main|master|Windows|macOS|Linux)"
_CONDITION_BEFORE = rf"(?i)\W*(?:{_TIME}|{_PLACE}|once|for|to)\b"
_CONDITION_AFTER = rf"""(?ix) [^.;:\n\u2013\u2014]{{0,40}}? \b
    (?: {_TIME} | {_PLACE} | against | twice | more\ than | with | together | to | for | in\ a\ loop
      | without\ (?:any\ )?(?:arguments|args|options|flags)
      | in\ parallel | concurrently | simultaneously | at\ the\ same\ time )\b
"""
# The rest of a list of files, as in ", b.py or the tests while it builds".
_CONDITION_AFTER_LIST = rf"(?i)(?:, \S+)*,? n?or (?:[^.,;:\n\u2013\u2014]|\.\w)*\b{_TIME}\b"
# "Never use `import *`" is about code, though it has the shape of a command.
_KEYWORDS = frozenset("as async await catch class const def except export from import let new return throw var".split())
# "Never use `time`" is more likely about code. These names are surely programs.
_TOOLS = frozenset("apt brew bun conda docker-compose npm npx pip pip3 pnpm poetry sudo yarn".split())
# Nearly every command line has one of these, so to name one alone is to name no command.
_EVERYDAY_PROGRAMS = frozenset(
    "bash cat cd cp echo env false find git grep head ls mv node python python3 rg rm sed set sh test time true".split()
)
_COMMAND_SHAPE = r"(?:[A-Z_]+=\S* )*[a-z./~][\w./+-]*(?: (?![=:])[^(){}]*)?"
_PLACEHOLDER = r"<[\w -]+>|(?<!\S)(?:\.\.\.|\u2026)"
_RECOMMENDS_BEFORE = r"(?i)\b(?:use|run|try|prefer|instead|always|only|via|through|as|with|except)\b[^`]*$"
_RECOMMENDS_AFTER = r"(?i) (?:instead|works|(?:is|are) (?:fine|safe|ok|okay|allowed|better|right))\b"
_CLAUSE_END = r"[.;!?]\s|[,\n\u2013\u2014]| - "
_DISCOURAGES = r"(?i)\b(?:never|not|avoid|instead of|rather than)\b|n['\u2019]t\b"


def guards_of(memory: Memory) -> list[Guard]:
    """What the memory holds back. A document is its authors' to keep, and a log only tells of one run."""
    if memory.path:
        return []
    commands, paths = [*memory.before_command], [*memory.before_edit]
    text = _prose(memory)
    # Most texts have no ban, and the expressions take long to compile.
    if any(map(text.lower().__contains__, _SIGNS_OF_A_BAN)):
        commands += _banned_commands(text)
        paths += _banned_paths(text)
    guards = [Guard(EDIT, path) for path in dict.fromkeys(paths)]
    for pattern in filter(names_a_program, dict.fromkeys(map(_without_placeholders, commands))):
        guards.append(Guard(COMMAND, pattern, "\n".join(_recommended_forms(text, pattern))))
    return guards


def mentions_in(memory: Memory) -> list[Guard]:
    """The commands that the memory names in backticks."""
    if memory.path or "`" not in memory.content:
        return []
    spans = dict.fromkeys(map(_without_placeholders, re.findall(_CODE, _prose(memory))))
    named = [span for span in spans if re.fullmatch(_COMMAND_SHAPE, span) and span not in _EVERYDAY_PROGRAMS]
    return [Guard(MENTION, span) for span in named[:_MOST_MENTIONS] if names_a_program(span)]


def _prose(memory: Memory) -> str:
    if memory.is_run_log or memory.memory_type in SIGNAL_TYPES:
        return ""
    text = memory.content[:_MAX_CHARACTERS]
    if "```" in text or "~~~" in text:
        text = re.sub(_FENCED, "", text)
    return f"{memory.title}\n{text}" if memory.title else text


def _bans(text: str) -> Iterator[re.Match[str]]:
    for ban in re.finditer(_BAN, text):
        # "The tests are slow and never run `make`" is a report, and "Be quick and never run `make`" is rare.
        is_report = text.endswith("and", 0, ban.start() + 3) and not text.endswith(", ", 0, ban.start())
        if not is_report and not _follows_condition(ban):
            yield ban


def _follows_condition(ban: re.Match[str]) -> bool:
    before = ban.string[max(0, ban.start() - 2 * _CLAUSE_CHARACTERS) : ban.start() + 1]
    return bool(re.match(_CONDITION_BEFORE, re.split(r"[.;!?]\s|\n", before)[-1]))


def _banned_commands(text: str) -> Iterator[str]:
    for ban in _bans(text):
        if not ban["commands"]:
            continue
        after = text[ban.end() : ban.end() + _CLAUSE_CHARACTERS]
        option = re.match(r" with `(-[^`\n]+)`", after)
        if not option and re.match(_CONDITION_AFTER, re.split(r",| \(| because | since ", after)[0]):
            continue
        listed = re.findall(_CODE, ban["commands"])
        # Without an "or", what follows a comma starts another clause.
        for command in listed if re.search(r"`,? n?or ", ban["commands"] + after[: len(", nor ")]) else listed[:1]:
            program, _, arguments = command.partition(" ")
            is_surely_command = ban["run"] or command in _TOOLS or (arguments and program not in _KEYWORDS)
            if is_surely_command and re.fullmatch(_COMMAND_SHAPE, command.removeprefix("$ ")):
                yield command.removeprefix("$ ") + (f" {option[1]}" if option else "")


def _banned_paths(text: str) -> Iterator[str]:
    names = []
    for ban in _bans(text):
        if ban["paths"] and not re.match(_CONDITION_AFTER_LIST, text[ban.end() : ban.end() + _CLAUSE_CHARACTERS]):
            names += re.findall(_PATH, ban["paths"])
    if " be " in text:
        names += [ban[1] for ban in re.finditer(_PASSIVE_BAN, text) if not _follows_condition(ban)]
    for name in names:
        path = name.strip("`").removeprefix("./")
        if re.fullmatch(_BANNABLE_PATH, path):
            yield path


def _recommended_forms(text: str, pattern: str) -> Iterator[str]:
    """The cases of a guarded command that the text tells its reader to use."""
    for code in re.finditer(_CODE, text):
        before = re.split(_CLAUSE_END, text[max(0, code.start() - _CLAUSE_CHARACTERS) : code.start()])[-1]
        form = _without_placeholders(code[1])
        is_advised = re.search(_RECOMMENDS_BEFORE, before) or re.match(_RECOMMENDS_AFTER, text[code.end() :])
        if before.endswith(("without ", "except ")) or (is_advised and not re.search(_DISCOURAGES, before)):
            forms = [f"{pattern} {form}"] if form.startswith("-") else [form, f"{form} {pattern}"]
            yield from (each for each in forms if is_narrower(each, pattern))


def _without_placeholders(command: str) -> str:
    return re.sub(_PLACEHOLDER, "", command).strip()
