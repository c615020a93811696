"""The live page's server: how it starts and ends, what it refuses, and what it keeps private."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.driving import entry, memory_file

TOKEN = "ghp_aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
A, B = "mem-1772400001-a101", "mem-1772400001-a102"
READS = ["", "stamp", "newest", "catalog", "queue", "lost", "archived", "search?q=deploy"]
READS += [f"details?id={A}", f"history?id={A}"]


def ask(address, name, body=None, method=None, headers=None):
    """The response, with its `text`."""
    url = urlsplit(address)
    data = json.dumps(body) if isinstance(body, dict | list) else body
    with closing(HTTPConnection(url.netloc)) as connection:
        headers = {"Content-Type": "application/json"} | (headers or {})
        connection.request(method or ("GET" if body is None else "POST"), url.path + name, data, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
    return response


def shown(address, memory_id):
    [memory] = (each for each in json.loads(ask(address, "catalog").text)["memories"] if each["id"] == memory_id)
    return {key: memory[key] for key in ("id", "scope", "version")}


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal")
def test_a_terminal_gets_the_live_page_until_ctrl_c_and_anything_else_a_file(folder):
    def in_terminal(*options):
        ours, theirs = os.openpty()
        command, env = ["ralph-mem", "view", *options], os.environ | {"BROWSER": "true"}
        process = subprocess.Popen(command, cwd=folder.root, env=env, stdout=theirs, stderr=subprocess.PIPE)
        os.close(theirs)
        with open(ours) as terminal:
            line = terminal.readline().strip()
            if line.startswith("http"):
                assert ask(line, "").status == 200
                process.send_signal(signal.SIGINT)
            assert b"Traceback" not in process.communicate()[1]
        assert process.returncode == 0
        return line

    assert in_terminal().startswith("http://127.0.0.1:")
    for path in (in_terminal("--no-open"), in_terminal("-o", "copy.html"), folder.run("view").stdout.strip()):
        assert os.path.isfile(path)
    folder.run("view", "--serve", "-o", "copy.html", status=2)


def test_each_refusal_says_why_and_changes_nothing(folder, serve):
    folder.write(folder.file, memory_file(entry("a101", "Deploy on Mondays")))
    address = serve()
    root, memory = address.rsplit("/", 2)[0] + "/", shown(address, A)
    before = folder.snapshot()
    for response, status, words in (
        (ask(root, ""), 403, "token"),
        (ask(root, "catalog"), 403, "token"),
        (ask(root, "wrong/delete", memory), 403, "token"),
        (ask(address, "catalog", headers={"Host": "example.invalid"}), 403, "Host"),
        (ask(address, "catalog", headers={"Origin": "http://example.invalid"}), 403, "Origin"),
        (ask(address, "delete", memory, headers={"Origin": "null"}), 403, "Origin"),
        (ask(address, "delete", memory, headers={"Content-Type": "text/plain"}), 415, "Content-Type"),
        (ask(address, "delete", "", headers={"Content-Length": "99999999"}), 413, "over"),
        (ask(address, "delete", "", headers={"Content-Length": "-1"}), 400, "Content-Length"),
        (ask(address, "delete", memory, method="PUT"), 501, "GET and POST"),
        (ask(address, f"delete?id={A}"), 404, "no part"),
        (ask(address, "run", memory), 404, "no action"),
        (ask(address, "search?limit=many"), 400, "limit"),
        (ask(address, "search?type=other"), 400, "not one of"),
        (ask(address, "delete", "{"), 400, "JSON"),
        (ask(address, "delete", [A]), 400, "`id`"),
        (ask(address, "delete", memory | {"id": "a101"}), 404, "not found"),
        (ask(address, "delete", memory | {"version": "0"}), 409, "Deploy on Mondays"),
        (ask(address, "restore", memory), 409, "no longer in the archive"),
        (ask(address, "restore_lost", memory), 409, "lost"),
        (ask(address, "vote", memory | {"value": 7}), 400, "vote"),
        (ask(address, "edit", memory | {"changes": {"allow_secret": True}}), 400, "cannot set"),
        (ask(address, "edit", memory | {"changes": {"tags": [1]}}), 400, "list of texts"),
        (ask(address, "edit", memory | {"changes": {"content": TOKEN}}), 400, "credential"),
        (ask(address, "merge", memory | {"other": memory, "content": "One"}), 400, "itself"),
    ):
        assert (response.status, words in response.text) == (status, True), response.text
        assert response.headers["Cache-Control"] == "no-store"
    for name in READS:
        response = ask(address, name)
        assert response.status == 200
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "unsafe" not in response.headers["Content-Security-Policy"]
    assert all(path.read_bytes() == data for path, data in before.items() if "cache" not in str(path))


def test_a_credential_is_never_sent_and_its_stars_are_never_stored(repo, serve):
    texts = [f"Deploy to the staging cluster with the token {TOKEN} {end}" for end in ("today", "today too")]
    repo.write(repo.file, memory_file(entry("a101", texts[0]) + entry("a102", texts[1]) + entry("a103", TOKEN)))
    repo.commit()
    repo.memory.delete("a103")
    address = serve()
    stars = texts[0].replace(TOKEN[4:], "*" * 36)
    answers = [
        ask(address, "edit", shown(address, A) | {"changes": {"content": f"{stars}!"}}),
        ask(address, "merge", shown(address, A) | {"other": shown(address, B), "content": stars}),
        ask(address, "delete", shown(address, A) | {"version": ""}),
        ask(address, "edit", shown(address, A) | {"changes": {"tags": ["deploy"]}}),
        *(ask(address, name) for name in READS),
    ]
    assert [answer.status for answer in answers[:4]] == [400, 400, 409, 200]
    assert repo.texts() == texts
    answers.append(ask(address, "edit", shown(address, A) | {"changes": {"content": "Deploy from the pipeline"}}))
    assert json.loads(answers[-1].text)["undo"] is None
    answers.append(ask(address, f"history?id={A}"))
    assert not [answer.text for answer in answers if TOKEN[4:10] in answer.text]


def test_a_hidden_character_is_not_stored_as_its_escape(folder, serve):
    folder.write(folder.file, memory_file(entry("a101", "Squash\u200b commits")))
    address = serve()
    assert ask(address, "edit", shown(address, A) | {"changes": {"content": "Squash\\u200b all"}}).status == 400
    done = ask(address, "edit", shown(address, A) | {"changes": {"content": "Squash all"}})
    assert ask(address, *json.loads(done.text)["undo"]).status == 200
    assert folder.texts() == ["Squash\u200b commits"]


def test_a_scope_limits_what_is_read_and_done(repo, serve):
    repo.write(repo.file, memory_file(entry("a101", "Deploy on Mondays")))
    private = repo.memory.add("PRIVATE deploy", scope="personal")
    repo.memory.link(A, private.id, why="PRIVATE reason")
    repo.memory.vote(private.id, -1)
    gone = repo.memory.delete(repo.memory.add("PRIVATE and gone", scope="global").id)
    repo.memory.config_set("sources", "PRIVATE/*.md", scope="personal")
    address, named = serve("project"), shown(serve(), private.id)
    assert not [name for name in READS if "PRIVATE" in ask(address, name).text]
    for response in (
        ask(address, "search?q=deploy&scope=personal"),
        ask(address, f"details?id={private.id}"),
        ask(address, "delete", named),
        ask(address, "delete", named | {"scope": "project"}),
        ask(address, "merge", shown(address, A) | {"other": named, "content": "One"}),
        ask(address, "restore", {"id": gone.id, "scope": "global"}),
    ):
        assert response.status in (400, 404)
    assert repo.texts() == ["PRIVATE deploy", "Deploy on Mondays"]


@pytest.mark.parametrize("pull_requests", [False, True])
def test_every_kind_of_memory_takes_each_action_and_its_undo(repo, serve, pull_requests):
    repo.write(repo.file, "# Memories\n\n## Patterns\n\n- Written by hand\n")
    repo.write_records({"id": "--it's $(odd) é", "content": "A record"})
    repo.memory.add("A note", "note", title="Title", scope="global")
    repo.memory.add("A snippet", "snippet", code="print(1)")
    repo.memory.config_set("pull_requests", pull_requests)
    repo.commit()
    address, texts = serve(), sorted(repo.texts())
    actions = {"keep": {}, "vote": {"value": 1}, "edit": {"changes": {"content": "New", "when": "cue"}}, "delete": {}}
    for memory in repo.memory.list():
        for name, arguments in actions.items():
            done = ask(address, name, shown(address, memory.id) | arguments)
            assert done.status == 200, done.text
            undone = ask(address, *json.loads(done.text)["undo"])
            assert undone.status == 200, undone.text
    assert sorted(repo.texts()) == texts
