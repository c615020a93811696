"""Conversations of the agents, replayed through the real hook in the shapes that the agents send."""

import json


class Claude:
    name = "claude"

    def __init__(self, folder, session="s1", *options):
        self.folder = folder
        self.fields = {"session_id": session, "cwd": str(folder.root)}
        self.options = options

    def reply(self, event, **fields):
        given = json.dumps({**self.fields, "hook_event_name": event, **fields})
        done = self.folder.run("hook", self.name, *self.options, stdin=given, cwd="/")
        assert done.stderr == ""
        assert '"allow"' not in done.stdout
        return json.loads(done.stdout or "{}")

    def send(self, event, **fields):
        reply = self.reply(event, **fields)
        if not reply:
            return ""
        assert reply["hookSpecificOutput"]["hookEventName"] == event
        return reply["hookSpecificOutput"]["additionalContext"]

    def refusal(self, tool, given):
        """The reason for which a call is held, or None."""
        output = self.reply("PreToolUse", tool_name=tool, tool_input=given).get("hookSpecificOutput", {})
        return output["permissionDecisionReason"] if output.get("permissionDecision") == "deny" else None

    def tries(self, command):
        return self.refusal("Bash", {"command": command})

    def tries_edit(self, path, text):
        return self.refusal("Edit", {"file_path": str(self.folder.root / path), "new_string": text})

    def before(self, command):
        return self.send("PreToolUse", tool_name="Bash", tool_input={"command": command})

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text):
        return self.send("UserPromptSubmit", prompt=text)

    def read(self, path):
        return self.send("PreToolUse", tool_name="Read", tool_input={"file_path": str(self.folder.root / path)})

    def edit(self, path):
        return self.send("PreToolUse", tool_name="Edit", tool_input={"file_path": str(self.folder.root / path)})

    def fails(self, command, output):
        tool = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.send("PostToolUseFailure", **tool, error=f"Exit code 2\n{output}", is_interrupt=False)

    def passes(self, command, output="done"):
        tool = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.send("PostToolUse", **tool, tool_response={"stdout": output, "stderr": ""})


class Codex(Claude):
    name = "codex"

    def read(self, path):
        return self.send("PreToolUse", tool_name="Bash", tool_input={"command": f"sed -n '1,80p' '{path}' | head"})

    def edit(self, path):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-x = 1\n+x = 2\n*** End Patch\n"
        return self.send("PreToolUse", tool_name="apply_patch", tool_input={"command": patch})

    def tries_edit(self, path, text):
        return self.refusal("apply_patch", {"command": f"*** Begin Patch\n*** Update File: {path}\n+{text}\n"})

    def fails(self, command, output):
        return self.send("PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response=output)

    def passes(self, command, output="done"):
        return self.fails(command, output)


class Gemini(Claude):
    name = "gemini"

    def prompt(self, text):
        return self.send("BeforeAgent", prompt=text)

    def refusal(self, tool, given):
        reply = self.reply("BeforeTool", tool_name=tool, tool_input=given)
        assert not reply or reply["decision"] == "deny"
        return reply.get("reason")

    def tries(self, command):
        return self.refusal("run_shell_command", {"command": command})

    def tries_edit(self, path, text):
        return self.refusal("replace", {"file_path": path, "new_string": text})

    def before(self, command):
        return self.tries(command) or ""

    def read(self, path):
        return self._tool("read_file", {"file_path": path}, "x = 1\n")

    def edit(self, path):
        return self._tool("replace", {"file_path": path}, "Successfully modified file")

    def fails(self, command, output):
        return self.passes(command, f"{output}\nExit Code: 2")

    def passes(self, command, output="done"):
        framed = f"<untrusted_context>\nOutput: {output}\nProcess Group PGID: 81\n</untrusted_context>"
        return self._tool("run_shell_command", {"command": command}, framed)

    def _tool(self, name, given, content):
        return self.send("AfterTool", tool_name=name, tool_input=given, tool_response={"llmContent": content})


class Copilot(Claude):
    name = "copilot"

    def __init__(self, folder, session="s1", *options):
        super().__init__(folder, session, *options)
        self.fields["timestamp"] = "2026-12-31T10:14:03.247Z"

    def send(self, event, **fields):
        return self.reply(event, **fields).get("additionalContext", "")

    def refusal(self, tool, given):
        return self.reply("PreToolUse", tool_name=tool, tool_input=given).get("permissionDecisionReason")

    def tries_edit(self, path, text):
        return self.refusal("Edit", {"path": str(self.folder.root / path), "new_str": text})

    def read(self, path):
        return self.send("PreToolUse", tool_name="Read", tool_input={"path": str(self.folder.root / path)})

    def fails(self, command, output):
        return self.ends(command, f"{output}\n<shellId: 0 completed with exit code 2>")

    def passes(self, command, output="done"):
        return self.ends(command, f"{output}\n<shellId: 0 completed with exit code 0>")

    def ends(self, command, text):
        result = {"result_type": "success", "text_result_for_llm": text}
        return self.send("PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_result=result)


class Cursor(Claude):
    """The events as Cursor's manual gives them."""

    name = "cursor"

    def __init__(self, folder, session="s1", *options):
        super().__init__(folder, session, *options)
        self.fields = {"conversation_id": session, "cursor_version": "3.0", "workspace_roots": [str(folder.root)]}

    def send(self, event, **fields):
        return self.reply(event, **fields).get("additional_context", "")

    def refusal(self, tool, given):
        reply = self.reply("preToolUse", tool_name=tool, tool_input=given)
        assert not reply or reply["permission"] == "deny"
        return reply.get("agent_message")

    def tries(self, command):
        return self.refusal("Shell", {"command": command, "working_directory": str(self.folder.root)})

    def tries_edit(self, path, text):
        return self.refusal("Write", {"file_path": str(self.folder.root / path), "content": text})

    def start(self):
        return self.send("sessionStart", composer_mode="agent")

    def read(self, path, tool="Read"):
        given = {"file_path": str(self.folder.root / path)}
        return self.send("postToolUse", tool_name=tool, tool_input=given, tool_output="{}")

    def edit(self, path):
        return self.read(path, "Write")

    def fails(self, command, output, failure_type="error"):
        tool = {"tool_name": "Shell", "tool_input": {"command": command}}
        return self.send("postToolUseFailure", **tool, error_message=output, failure_type=failure_type)

    def passes(self, command, output="done", status=0):
        result = json.dumps({"exitCode": status, "stdout": output})
        return self.send("postToolUse", tool_name="Shell", tool_input={"command": command}, tool_output=result)
