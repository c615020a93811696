"""Windows will not replace an open file, and calls NUL a terminal. These tests need no installed command."""

import os
import subprocess
import sys
import threading
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from ralph_mem.files import paths
from ralph_mem.files.replace import update
from ralph_mem.files.write import overwrite
from ralph_mem.upkeep import merge_driver


def replace_by_update(path, data):
    update(path, lambda _: data)


@pytest.mark.parametrize("write", [replace_by_update, overwrite])
@pytest.mark.parametrize("data", [b"new", None])
def test_a_write_outlasts_a_reader_that_has_the_file_open(tmp_path, write, data):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with path.open("rb") as reader:
        closing = threading.Timer(0.1, reader.close)
        closing.start()
        write(path, data)
        closing.join()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == ([data] if data else [])


def test_what_an_editor_saves_while_the_file_is_busy_is_kept(tmp_path, monkeypatch):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    replace = Path.replace

    def denied_once(_source, _target):
        monkeypatch.setattr(Path, "replace", replace)
        path.write_bytes(b"saved")
        raise PermissionError

    monkeypatch.setattr(paths, "_OPEN_FILES_ARE_BUSY", True)
    monkeypatch.setattr(Path, "replace", denied_once)
    update(path, lambda old: old + b" and ours")
    assert path.read_bytes() == b"saved and ours"


def test_a_lasting_refusal_is_raised(monkeypatch):
    def denied():
        raise PermissionError

    monkeypatch.setattr(paths, "_OPEN_FILES_ARE_BUSY", True)
    with pytest.raises(PermissionError):
        paths.retry_while_busy(denied, 0.02)


@pytest.mark.parametrize(("command", "status"), [("list", 0), ("wipe", 2)])
def test_the_null_device_is_no_terminal(folder, command, status):
    folder.memory.add("Lint first")
    with open(os.devnull, "r+") as null:
        arguments = [sys.executable, "-m", "ralph_mem", command, "--root", str(folder.root)]
        done = subprocess.run(arguments, stdin=null, stdout=null, stderr=subprocess.PIPE)
    assert done.returncode == status, done.stderr


def test_the_drivers_folder_is_one_entry_of_the_path_in_gits_shell():
    assert merge_driver.path_entry(PureWindowsPath(r"C:\My Tools\Scripts")) == "/c/My Tools/Scripts"
    assert merge_driver.path_entry(PurePosixPath("/opt/tools/bin")) == "/opt/tools/bin"
