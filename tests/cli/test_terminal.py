"""The command in a shell: color, locales, closed streams and completion."""

import os
import pty
import subprocess
import sys

import pytest

from tests.driving import entry, memory_file


def on_a_terminal(folder, *arguments, **env):
    reader, writer = pty.openpty()
    subprocess.run(["ralph-mem", *arguments], cwd=folder.root, stdout=writer, env=os.environ | {"TERM": "xterm"} | env)
    os.close(writer)
    with open(reader, "rb", buffering=0) as terminal:
        return terminal.read(1 << 16).decode()


def test_color_is_for_terminals_unless_asked_for(folder):
    folder.memory.add("Text")
    assert "\x1b[" in on_a_terminal(folder, "list")
    assert "\x1b[" in folder.run("--color", "always", "list").stdout
    assert "\x1b" not in on_a_terminal(folder, "list", NO_COLOR="1") + folder.run("list").stdout


@pytest.mark.parametrize("command", ["list", "show a101", "prime", "search red", "graph list", "export", "tidy"])
def test_control_characters_never_reach_the_terminal(folder, command):
    hostile = "red \x1b[31m \x9b \x07 \u202e"
    folder.write(folder.file, memory_file(entry("a101", hostile, tags=hostile) + entry("a102", hostile)))
    printed = folder.run(*command.split()).stdout
    assert "red" in printed
    assert not set("\x1b\x9b\x07\u202e") & set(printed)


def test_a_c_locale_and_an_unusual_path(folder):
    root = str(folder.root / "мой проект 寸法")
    c_locale = {"LC_ALL": "C"}
    folder.run("--root", root, "add", "Größe 🌱", env=c_locale)
    assert "Größe 🌱" in folder.run("--root", root, "search", "größe", env=c_locale).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere arguments are never read as ASCII")
def test_where_utf_8_is_switched_off_other_text_than_ascii_is_refused_with_the_way_out(folder):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    folder.memory.add("Größe 🌱")
    assert "Größe 🌱" in folder.run("list", env=ascii_only).stdout
    assert "PYTHONUTF8=1" in folder.run("search", "größe", env=ascii_only, status=1).stderr


def test_a_closed_pipe_is_no_error_message(folder):
    folder.write(folder.file, memory_file("".join(entry(f"{number:04x}", "x" * 300) for number in range(1000))))
    done = subprocess.run("ralph-mem list | head -1", shell=True, cwd=folder.root, capture_output=True, text=True)
    assert (done.stdout[:2], done.stderr) == ("ID", "")


def test_ids_and_tags_are_completed(folder):
    folder.write(folder.file, memory_file(entry("a101", "Text", "build, lint")))
    for words, position, expected in (
        ("show mem-", "2", "mem-1772400001-a101"),
        ("list --tags build,l", "3", "build,lint"),
    ):
        asking = {"_RALPH_MEM_COMPLETE": "bash_complete", "COMP_WORDS": f"ralph-mem {words}", "COMP_CWORD": position}
        assert folder.run(env=asking).stdout == f"plain,{expected}\n"


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_a_closed_stream_is_no_failure(folder, descriptor):
    folder.run("add", "Text", preexec_fn=lambda: os.close(descriptor))
    assert folder.texts() == ["Text"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name must be Unicode")
def test_json_parses_when_a_path_is_not_utf_8(folder):
    assert "caf\\udce9" in folder.json("--root", "caf\udce9", "init")["path"]
