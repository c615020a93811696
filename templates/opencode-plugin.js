// Written by `ralph-mem setup opencode`, which replaces this file for as long as it starts with this line.
// It only passes events to `ralph-mem hook opencode`. If that is missing or broken, opencode goes on as usual.
import { execFile } from "node:child_process"

const TOOLS = ["read", "edit", "write", "multiedit", "apply_patch", "bash"]

export const RalphMem = async ({ directory }) => {
  const opened = new Set()

  const send = (name, session, fields) =>
    new Promise((resolve) => {
      const hook = execFile("ralph-mem", ["hook", "opencode"], { timeout: 10_000 }, (_, reply) => resolve(reply))
      hook.stdin.on("error", () => {})
      hook.stdin.end(JSON.stringify({ hook_event_name: name, session_id: session, cwd: directory, ...fields }))
    })
      .then((reply) => JSON.parse(reply) ?? {})
      .catch(() => ({}))

  return {
    event: async ({ event }) => {
      if (event.type === "session.compacted") await send(event.type, event.properties.sessionID)
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!opened.has(sessionID)) await send("session.opened", sessionID)
      opened.add(sessionID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const reply = await send("chat.message", sessionID, { prompt: typed.map((part) => part.text).join("\n") })
      if (!reply.additionalContext) return
      // Parts are sorted by id, so this one comes last.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}m`
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: reply.additionalContext, synthetic: true })
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool === "read" || !TOOLS.includes(tool)) return
      const reply = await send("tool.execute.before", sessionID, { tool_name: tool, tool_input: args })
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason)
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.includes(tool) || !result) return
      const tool_output = tool === "bash" ? { output: result.output, exitCode: result.metadata?.exit } : {}
      const reply = await send("tool.execute.after", sessionID, { tool_name: tool, tool_input: args, tool_output })
      if (reply.additionalContext) result.output += `\n\n${reply.additionalContext}`
    },
  }
}
