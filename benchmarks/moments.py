"""Whether the real hook gives the right memory or stays silent, on labelled prompts and failed commands.

A moment is a JSON line: {"store", "kind", "text", "relevant": [id], "harmless": [id]}. Its store is a memories.md. If
its kind or its "event" is failure, the text's first line is a command and the rest its output. A cue is a JSON line
too: {"id", "cue"}.
"""

import json
import os
import re
import statistics
import subprocess
from collections import defaultdict

from measuring import RALPH_MEM, scratch_repository

MEMORY_ID = re.compile(r"\bmem-\d+-[0-9a-f]+\b")
CHARACTERS_PER_TOKEN = 4
HEADINGS = ["Moments", "Relevant memory given", "Precision", "Silent when nothing applies", "Tokens"]


def is_failure(moment):
    return moment.get("event", moment["kind"]) == "failure"


def event_of(moment):
    if not is_failure(moment):
        return {"hook_event_name": "UserPromptSubmit", "prompt": moment["text"]}
    command, _, output = moment["text"].partition("\n")
    tool = {"tool_name": "Bash", "tool_input": {"command": command}}
    return {"hook_event_name": "PostToolUseFailure", **tool, "error": f"Exit code 1\n{output}"}


def answers(stores, moments, cues, *, semantic):
    """Each moment with what the hook says to it, as a new conversation, from these files joined into one."""
    with scratch_repository() as root:
        file = root / ".ralph/agent/memories.md"
        file.parent.mkdir(parents=True)
        file.write_bytes(b"\n".join(store.read_bytes() for store in stores))
        side_lines = (json.dumps({"id": cue["id"], "when": cue["cue"]}) + "\n" for cue in cues)
        file.with_suffix(".meta.jsonl").write_text("".join(side_lines), encoding="utf-8")
        if semantic:
            # The hook downloads nothing, and makes only so many vectors at a time.
            for arguments in (["config", "set", "semantic", "true"], ["search", "warm"]):
                subprocess.run([RALPH_MEM, *arguments], cwd=root, check=True, capture_output=True)
        for moment in moments:
            event = json.dumps({"session_id": os.urandom(8).hex(), "cwd": str(root), **event_of(moment)})
            done = subprocess.run([RALPH_MEM, "hook", "claude"], input=event, capture_output=True, encoding="utf-8")
            if done.stderr:
                raise RuntimeError(done.stderr)
            yield moment, json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def figures(answered):
    hits = []
    precise = []
    silences = []
    for moment, context in answered:
        given = set(MEMORY_ID.findall(context))
        allowed = {*moment["relevant"], *moment["harmless"]}
        precise += (memory_id in allowed for memory_id in given)
        if moment["relevant"]:
            hits.append(not given.isdisjoint(moment["relevant"]))
        else:
            silences.append(given <= allowed)
    tokens = [len(context) / CHARACTERS_PER_TOKEN for _, context in answered if context]
    shares = (f"{statistics.mean(each or [0]):.2f}" for each in (hits, precise, silences))
    return [*shares, round(statistics.mean(tokens or [0]))]


def rows_for(name, moments, stores_folder, cues=(), *, semantic=False):
    """A row for each store by itself, and one for all the stores in one file."""
    by_store = defaultdict(list)
    for moment in moments:
        by_store[stores_folder / moment["store"]].append(moment)
    alone = []
    for store, group in by_store.items():
        alone += answers([store], group, cues, semantic=semantic)
    merged = list(answers(sorted(by_store), moments, cues, semantic=semantic))
    return [[name, *figures(alone)], [f"{name}, all stores in one", *figures(merged)]]


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def table_rows(data, *, with_semantic):
    moments = read_lines(data / "retrieval/moments-dev.jsonl")
    cues = read_lines(data / "retrieval/cues-dev.jsonl")
    prompts = [moment for moment in moments if not is_failure(moment)]
    failures = [moment for moment in moments if is_failure(moment)]
    rows = rows_for("Prompts", prompts, data / "ralph-real")
    rows += rows_for("Prompts with cues", prompts, data / "ralph-real", cues)
    rows += rows_for("Failed commands", failures, data / "ralph-real")
    rows += rows_for("Failed commands with cues", failures, data / "ralph-real", cues)
    if with_semantic:
        rows += rows_for("Prompts with `semantic`", prompts, data / "ralph-real", semantic=True)
    return rows
