// The hooks of agent-memory, as a plugin for OpenCode. `agent-memory client-config --write` keeps this file.
// It only translates: each hook gets the input that Claude Code would give it.

import { spawn } from "node:child_process";

/** @type {{program: string[], capture: string | null}} */
const SETTINGS = { program: ["agent-memory"], capture: null };

/** A hook ends within 2 s. One that is broken must not hold the user up. */
const TIME_LIMIT_MS = 5000;

/**
 * @typedef {Record<string, unknown>} Input
 * @typedef {{additionalContext?: string, permissionDecision?: string, permissionDecisionReason?: string}} Answer
 * @typedef {{sessionID: string, callID: string, tool: string}} Call
 * @typedef {{id: string, type: string, text?: string, synthetic?: boolean, sessionID: string, messageID: string}} Part
 * @typedef {{session: {messages: (request: object) => Promise<{data?: unknown[]}>}}} Client
 * @typedef {object} Session
 * @property {string} [parent] The session whose subagent this is.
 * @property {Promise<string>} [brief]
 * @property {string} [prompt]
 * @property {string} [answer]
 * @property {number} [window] The model's context, in tokens.
 * @property {number} [used]
 */

/** @param {string} hook */
function commandOf(hook) {
  const [program, ...options] = SETTINGS.program;
  const capture = hook === "stop" && SETTINGS.capture ? [`--capture=${SETTINGS.capture}`] : [];
  return { program, words: [...options, "hook", hook, "--client=opencode", ...capture] };
}

/**
 * Runs a hook. Whatever goes wrong, the answer is empty.
 * @param {string} hook
 * @param {Input} input
 * @returns {Promise<Answer>}
 */
function run(hook, input) {
  const answer = new Promise((resolve, reject) => {
    const { program, words } = commandOf(hook);
    const child = spawn(program, words, { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const timer = setTimeout(() => reject(child.kill("SIGKILL")), TIME_LIMIT_MS).unref();
    let printed = "";
    child.stdout.setEncoding("utf8").on("data", (text) => {
      printed += text;
    });
    child.on("error", reject).on("close", () => {
      clearTimeout(timer);
      resolve(printed);
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
  });
  return answer.then((printed) => JSON.parse(printed).hookSpecificOutput ?? {}).catch(() => ({}));
}

/** @param {{directory: string, client: Client}} place */
export const AgentMemory = async ({ directory, client }) => {
  /** The hooks at the ends of turns, for which OpenCode does not wait by itself. @type {Promise<unknown>} */
  let stopping = Promise.resolve();
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  /** The notes that were found before a call, which only its result can carry. @type {Map<string, string>} */
  const held = new Map();

  /** @param {string} id */
  const sessionOf = (id) => {
    const session = sessions.get(id) ?? {};
    sessions.set(id, session);
    return session;
  };
  /** @param {string} id */
  const about = (id) => {
    const { parent, window, used } = sessionOf(id);
    const context_window = { context_window_size: window, used_tokens: used };
    return { session_id: parent ?? id, agent_id: parent && id, cwd: directory, context_window };
  };
  /**
   * @param {string} id
   * @param {string} source
   */
  const startContext = (id, source) => {
    const session = sessionOf(id);
    const answer = run(session.parent ? "subagent-start" : "session-start", { ...about(id), source });
    session.brief = answer.then((it) => it.additionalContext ?? "");
    return session.brief;
  };

  return {
    /**
     * @param {{sessionID: string}} input
     * @param {{message: {id: string}, parts: Part[]}} output
     */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const session = sessionOf(sessionID);
      if (!session.brief) {
        // A fork or a resumed session has a past, in which it may have seen a private note.
        const earlier = await client.session.messages({ path: { id: sessionID }, query: { limit: 1 } }).catch(() => {});
        startContext(sessionID, earlier?.data?.length === 0 ? "startup" : "resume");
      }
      await session.brief;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      // `opencode run` puts an argument that has spaces in quotes.
      session.prompt = typed.map((part) => part.text?.replace(/^"((?:[^"]|\\")*)"$/, "$1")).join("\n");
      session.answer = undefined;
      const text = (await run("prompt", { ...about(sessionID), prompt: session.prompt })).additionalContext;
      const id = `${parts.at(-1)?.id}m`;
      if (text) parts.push({ id, type: "text", text, synthetic: true, sessionID, messageID: message.id });
    },

    /**
     * The brief is part of the system prompt, so it outlasts a compaction.
     * @param {{sessionID?: string, model: {limit?: {context?: number}}}} input
     * @param {{system: string[]}} output
     */
    "experimental.chat.system.transform": async ({ sessionID, model }, { system }) => {
      if (!sessionID) return;
      sessionOf(sessionID).window = model.limit?.context || undefined;
      const brief = await sessionOf(sessionID).brief;
      // Some models take only one system message.
      if (brief) system.push(`${system.pop() ?? ""}\n\n${brief}`);
    },

    /**
     * @param {Call} call
     * @param {{args: unknown}} output
     */
    "tool.execute.before": async ({ sessionID, callID, tool }, { args }) => {
      const answer = await run("before-tool", { ...about(sessionID), tool_name: tool, tool_input: args });
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason);
      if (answer.additionalContext) held.set(callID, answer.additionalContext);
    },

    /**
     * @param {Call & {args: unknown}} call
     * @param {{output?: string, metadata?: {exit?: number}}} result
     */
    "tool.execute.after": async ({ sessionID, callID, tool, args }, result) => {
      const before = held.get(callID);
      held.delete(callID);
      // The result of another server's tool has another shape.
      if (typeof result?.output !== "string") return;
      const call = { ...about(sessionID), tool_name: tool, tool_input: args };
      const tool_response = { output: result.output, exit_code: result.metadata?.exit };
      const answers = await Promise.all([run("file", call), run("after-tool", { ...call, tool_response })]);
      result.output = [result.output, before, ...answers.map((it) => it.additionalContext)]
        .filter(Boolean)
        .join("\n\n");
    },

    /**
     * @param {{sessionID: string}} input
     * @param {{text: string}} output
     */
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      sessionOf(sessionID).answer = text;
    },

    /** @param {{event: {type: string, properties: any}}} input */
    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {};
      if (type === "session.created" && info.parentID) {
        sessionOf(info.id).parent = sessionOf(info.parentID).parent ?? info.parentID;
      } else if (type === "message.part.updated" && part.type === "step-finish") {
        sessionOf(part.sessionID).used = part.tokens.input + part.tokens.cache.read + part.tokens.cache.write;
      } else if (type === "session.compacted" && !sessionOf(sessionID).parent) {
        sessionOf(sessionID).used = 0;
        await startContext(sessionID, "compact");
      } else if (type === "session.idle" && !sessionOf(sessionID).parent) {
        const { prompt, answer } = sessionOf(sessionID);
        stopping = Promise.all([
          stopping,
          run("stop", { ...about(sessionID), prompt, last_assistant_message: answer }),
        ]);
      }
    },

    dispose: async () => {
      await stopping;
      const begun = [...sessions].filter(([, { parent, brief }]) => brief && !parent);
      await Promise.all(begun.map(([id]) => run("session-end", about(id))));
    },
  };
};
