"""The MCP server, driven over stdio by the SDK's own client."""

import asyncio
import json
import os
import re

import pytest
from mcp import Client, StdioServerParameters


def client(folder):
    return Client(StdioServerParameters(command="ralph-mem", args=["mcp"], cwd=folder.root, env=dict(os.environ)))


def test_every_tool(folder):
    async def drive():
        async with client(folder) as session:
            used = set()

            async def call(name, **arguments):
                used.add(name)
                result = await session.call_tool(name, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            task = await call("task_start", text="Fix the login")
            first = await call("add", content="Login needs a clock", memory_type="fix", tags=["auth"])
            long = await call("add", content="word " * 20_000, memory_type="note")
            assert (first["task"], long["truncated"], len(long["content"])) == (task["id"], True, 500)
            await call("link", source=first["id"], target=long["id"], why="background")
            assert (await call("vote", id=first["id"], direction="up", why="it held"))["votes"]["positives"] == 1
            assert (await call("show", ids=[first["id"]]))["memories"][0]["ballots"][0]["why"] == "it held"
            assert (await call("edit", id=first["id"], tags=["time"]))["tags"] == ["time"]
            mended = await call("edit", id=first["id"], files=["clock.py"], supersedes=long["id"])
            assert (mended["files"], mended["supersedes"]) == (["clock.py"], [long["id"]])
            assert "files" not in await call("edit", id=first["id"], files=[])
            assert (await call("verify", ids=[first["id"]]))["memories"][0]["verified"]
            folder.replace(folder.file, "a clock", "a frozen clock")
            assert [hit["id"] for hit in (await call("search", query="frozen"))["memories"]] == [first["id"]]
            assert "frozen clock" in (await call("prime"))["text"]
            assert (await call("show", ids=[first["id"]]))["memories"][0]["links"][0]["why"] == "background"
            await call("delete", id=first["id"])
            assert "Use search" in await call("show", ids=[first["id"]])
            tools = (await session.list_tools()).tools
            assert {tool.name for tool in tools} == used
            assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {"search", "prime", "show"}
            assert {tool.name for tool in tools if tool.annotations.destructive_hint} == {"edit", "delete"}
            listing = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
            assert len(json.dumps(listing, separators=(",", ":"))) < 10_000

    asyncio.run(drive())


def test_results_hold_no_credential_or_invisible_text_and_stars_are_not_written_back(folder):
    token = "glpat-" + "Zq7" * 9
    memory = folder.memory.add("The mirror takes TOKEN\U000e0041 as its key")
    other = folder.memory.add("Sync nightly")
    folder.memory.link(other.id, memory.id)
    folder.memory.vote(memory.id, -1)
    folder.replace(folder.file, "TOKEN", token)

    async def drive():
        async with client(folder) as session:
            for name, arguments in (
                ("search", {"query": "mirror"}),
                ("show", {"ids": [other.id]}),
                ("edit", {"id": memory.id, "tags": ["ci"]}),
                ("show", {"ids": [memory.id]}),
            ):
                result = (await session.call_tool(name, arguments)).structured_content
                text = json.dumps(result, ensure_ascii=False)
                assert "glpat-***" in text
                assert "Zq7" not in text
                assert "\U000e0041" not in text
            [shown] = result["memories"]
            assert "\\U000e0041" in shown["content"]
            assert shown["doubts"] == ["voted down more than up (1 to 0)"]
            for content in (shown["content"] + " now", "The mirror takes glpat-**** now"):
                assert (await session.call_tool("edit", {"id": memory.id, "content": content})).is_error
            assert token in folder.file.read_text()
            assert not (await session.call_tool("edit", {"id": memory.id, "content": "Ask for a key"})).is_error

    asyncio.run(drive())


@pytest.mark.slow
def test_eight_servers_with_parallel_calls_lose_nothing(folder):
    async def serve(number):
        async with client(folder) as session:
            calls = (session.call_tool("add", {"content": f"Server {number} lesson {n}"}) for n in range(15))
            return [result.structured_content["id"] for result in await asyncio.gather(*calls)]

    async def serve_all():
        return await asyncio.gather(*map(serve, range(8)))

    acknowledged = {name for names in asyncio.run(serve_all()) for name in names}
    assert len(acknowledged) == 120
    assert {memory.id for memory in folder.memory.list()} == acknowledged


def test_an_unknown_argument_is_refused_by_every_tool_and_the_right_one_is_named(folder):
    memory = folder.memory.add("Sync nightly")
    before = folder.snapshot()

    async def drive():
        async with client(folder) as session:
            for name, arguments, meant in (
                ("add", {"content": "Use a clock", "type": "fix"}, "memory_type"),
                ("add", {"content": "My own key is in the drawer", "scpoe": "personal"}, "scope"),
                ("add", {"content": "My own key is in the drawer", "Scope": "personal"}, "scope"),
                ("edit", {"id": memory.id, "content": "Sync hourly", "tag": ["ci"]}, "tags"),
                ("search", {"query": "sync", "type": "fix"}, "types"),
                ("show", {"id": memory.id}, "ids"),
            ):
                result = await session.call_tool(name, arguments)
                assert result.is_error
                assert f"did you mean `{meant}`?" in result.content[0].text
            for tool in (await session.list_tools()).tools:
                assert tool.input_schema["additionalProperties"] is False
                result = await session.call_tool(tool.name, {"zzz": 1})
                assert result.is_error
                assert ", ".join(tool.input_schema["properties"]) in result.content[0].text

    asyncio.run(drive())
    assert folder.snapshot() == before


def test_the_argument_that_gemini_adds_to_every_tool_is_accepted(folder):
    async def drive():
        async with client(folder) as session:
            await session.call_tool("add", {"content": "Sync nightly", "wait_for_previous": True})

    asyncio.run(drive())
    assert folder.texts() == ["Sync nightly"]


def test_show_reaches_all_of_a_long_memory(folder):
    # The credential lies across the end of the first part.
    text = "word " * 4798 + "TOKEN " + "a\u202eb " * 5000 + "end"
    memory = folder.memory.add(text, "note")
    short = folder.memory.add("Sync nightly")
    folder.replace(next(folder.notes.glob("*.md")), "TOKEN", "glpat-" + "Zq7" * 9)

    async def drive():
        async with client(folder) as session:
            result = await session.call_tool("show", {"ids": [memory.id, short.id]})
            shown, whole = result.structured_content["memories"]
            assert (shown["next_offset"], shown["truncated"]) == (12_000, True)
            assert not {"next_offset", "more", "truncated"} & set(whole)
            parts = []
            shown = {"next_offset": 0, "more": "offset=0"}
            while "next_offset" in shown:
                assert f"offset={shown['next_offset']}" in shown["more"]
                result = await session.call_tool("show", {"ids": [memory.id], "offset": shown["next_offset"]})
                [shown] = result.structured_content["memories"]
                parts.append(shown["content"])
            assert "truncated" not in shown
            return parts

    parts = asyncio.run(drive())
    assert len(parts) == 3
    assert re.sub(r"glpat-\*+", "TOKEN", "".join(parts)) == text.replace("\u202e", "\\u202e")


def test_the_servers_version_is_the_packages(folder):
    async def drive():
        async with client(folder) as session:
            return session.server_info.version

    assert folder.run("--version").stdout == f"ralph-mem {asyncio.run(drive())}\n"


def test_without_the_extra_the_command_says_how_to_install_it(folder):
    folder.write("without/mcp/__init__.py", "raise ImportError")
    error = folder.run("mcp", status=1, env={"PYTHONPATH": str(folder.root / "without")}).stderr
    assert "needs the extra ralph-mem[mcp]" in error
