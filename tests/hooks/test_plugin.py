"""Events that come through the plugin: by its command hook, and by the server's hidden tool."""

import json
import os
import shutil
import subprocess
import time

import pytest

from tests.events import Claude, Codex

LESSON = "The marmalade table in src/tables.py must stay sorted"
CLIENT = {"name": "test", "version": "1"}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}


class Server:
    def __init__(self, process):
        self.process, self.count = process, 0

    def send(self, method, **parameters):
        self.count += 1
        print(
            json.dumps({"jsonrpc": "2.0", "id": self.count, "method": method, "params": parameters}),
            file=self.process.stdin,
            flush=True,
        )

    def request(self, method, **parameters):
        self.send(method, **parameters)
        return next(reply for reply in map(json.loads, self.process.stdout) if reply["id"] == self.count)["result"]

    def hook(self, arguments, **more):
        result = self.request("tools/call", name="hook", arguments=arguments, **more)
        assert not result.get("isError")
        return result["content"][0]["text"]

    def agent(self, kind, folder, session="s1", **more):
        """A conversation whose events come here, in the form in which that agent passes them."""
        agent = kind(folder, session)

        def reply(event, **fields):
            if kind is Claude:
                fields = {key: value if isinstance(value, str) else json.dumps(value) for key, value in fields.items()}
            return json.loads(
                self.hook({"agent": kind.name, "hook_event_name": event, **agent.fields, **fields}, **more) or "{}"
            )

        agent.reply = reply
        return agent


@pytest.fixture
def unopened(tmp_path_factory):
    """It starts in a folder without memory."""
    home = tmp_path_factory.mktemp("elsewhere")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["ralph-mem", "mcp", "--plugin"], cwd=home, **pipes) as process:
        yield Server(process)
    assert (process.returncode, list(home.iterdir())) == (0, [])


@pytest.fixture
def server(unopened):
    unopened.request("initialize", **HANDSHAKE)
    return unopened


@pytest.fixture
def project(repo):
    repo.write("src/tables.py", "x = 1\n")
    repo.memory.add(LESSON)
    repo.commit()
    return repo


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_hand_edit_shows_in_the_next_event_whatever_becomes_of_the_caches(kind, server, project):
    agent = server.agent(kind, project)
    assert LESSON in agent.read("src/tables.py")
    assert agent.read("src/tables.py") == ""
    project.replace(project.file, "sorted", "folded")
    assert "must stay folded" in agent.read("src/tables.py")
    caches = project.root / ".git/ralph-mem/cache"
    for number, harm in enumerate([lambda: None, lambda: shutil.rmtree(caches), lambda: zero(caches), lambda: None]):
        time.sleep(0.05)
        agent.read("src/tables.py")
        harm()
        project.memory.add(f"Never run `make job{number}`")
        assert f"job{number}" in agent.tries(f"make job{number}")
        assert agent.tries(f"make job{number}") is None


def zero(caches):
    for path in caches.glob("*.db"):
        path.write_bytes(bytes(path.stat().st_size))


def test_a_failure_is_explained_unless_the_user_interrupted_it(server, project):
    failure = "FrobnicatorError: sprocket gasket misaligned"
    project.memory.add(f"{failure} means that the fixtures are old", "fix")
    agent = server.agent(Claude, project)
    assert not agent.send("PostToolUseFailure", tool_input={"command": "make"}, error=failure, is_interrupt=True)
    assert "fixtures are old" in agent.fails("make", failure)


def test_a_prompt_that_was_cut_in_an_emoji_is_answered(server, project):
    assert LESSON in server.agent(Claude, project).prompt("is the marmalade table sorted \ud83d")


@pytest.mark.skipif("RALPH_MEM_MODEL" not in os.environ, reason="RALPH_MEM_MODEL does not name the model's folder")
def test_the_model_stays_loaded(server, project, tmp_path_factory):
    link = tmp_path_factory.mktemp("model") / "link"
    link.symlink_to(os.environ["RALPH_MEM_MODEL"])
    project.memory.add("The automobile needs gasoline")
    assert server.agent(Claude, project, "by words").prompt("car requires petrol") == ""
    project.memory.config_set("semantic_model", str(link))
    project.memory.config_set("semantic", "true")
    assert "automobile" in server.agent(Claude, project, "first").prompt("car requires petrol")
    link.unlink()
    assert "automobile" in server.agent(Claude, project, "second").prompt("car requires petrol")


def test_a_codex_subagent_is_given_what_its_parent_has(server, project):
    assert LESSON in server.agent(Codex, project, _meta={"threadId": "s1"}).read("src/tables.py")
    assert server.agent(Codex, project).read("src/tables.py") == ""
    assert LESSON in server.agent(Codex, project, _meta={"threadId": "child"}).read("src/tables.py")


@pytest.mark.parametrize("options", [(), ("--user",)])
def test_it_leaves_an_event_to_the_hooks_that_setup_wrote(options, server, project):
    project.run("setup", "claude", *options)
    assert server.agent(Claude, project).read("src/tables.py") == ""
    assert Claude(project, "s1", "--plugin").start() == ""


def test_without_memory_there_are_no_tools_and_a_bad_event_is_silence(server, folder):
    folder.git("init")
    before = set(folder.root.rglob("*"))
    assert server.request("tools/list")["tools"] == []
    assert server.request("tools/call", name="add", arguments={"content": "Not here"})["isError"]
    assert server.agent(Claude, folder).prompt("No, remember that") == Claude(folder, "s1", "--plugin").start() == ""
    for arguments in ({}, {"agent": "nobody"}, {"agent": "claude", "tool_input": "{"}, {"agent": "codex", "cwd": "\0"}):
        assert server.hook(arguments) == ""
    assert set(folder.root.rglob("*")) == before


def test_a_client_that_gave_up_on_discovery_can_still_initialize(unopened):
    meta = {"protocolVersion": "2026-07-28", "clientInfo": CLIENT, "clientCapabilities": {}}
    unopened.send("server/discover", _meta={f"io.modelcontextprotocol/{key}": value for key, value in meta.items()})
    assert unopened.request("initialize", **HANDSHAKE)["serverInfo"]["name"] == "ralph-mem"
    assert "tools" in unopened.request("tools/list")


def test_a_missing_extra_is_named_when_a_conversation_starts_and_the_briefing_still_comes(project):
    project.write("without/sitecustomize.py", "import sys; sys.modules['mcp'] = None")
    env = {"PYTHONPATH": str(project.root / "without")}
    for source in ("startup", "compact"):
        event = json.dumps({"hook_event_name": "SessionStart", "source": source})
        reply = json.loads(project.run("hook", "claude", "--plugin", stdin=event, env=env).stdout)
        assert ("ralph-mem[mcp]" in reply.get("systemMessage", "")) == (source == "startup")
        assert LESSON in reply["hookSpecificOutput"]["additionalContext"]
