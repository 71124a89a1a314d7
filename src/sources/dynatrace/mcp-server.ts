import { setTimeout as sleep } from "node:timers/promises";
import type { Tool } from "@modelcontextprotocol/client";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { type McpAnswer, McpConnection, type McpServer, McpToolError } from "../../core/mcp.ts";
import { SECOND } from "../../core/time.ts";
import type { DynatraceSettings } from "./settings.ts";
import {
  type Answer,
  answerOf,
  DynatraceFailure,
  failureOf,
  grailMetadata,
  jsonIn,
  MOST_RECORDS,
  MOST_RESULT_MB,
  recordsSchema,
  type Transport,
  unreadable,
} from "./transport.ts";

const GATEWAY = "/platform-reserved/mcp-gateway/v0.1/servers/dynatrace-mcp/mcp";

/** The remote server's names, then the local one's. No other tool can be called, so none that writes. */
const TOOLS = { dql: ["execute-dql", "execute_dql"], assistant: ["ask-dynatrace-docs", "chat_with_davis_copilot"] };

/** The local server's limit, with a second to spare. */
const LOCAL_PACE = { calls: 5, perMs: 21 * SECOND };

const remoteResult = z.object({ records: recordsSchema, metadata: grailMetadata.prefault({}) });
const localResult = z.object({
  records: recordsSchema,
  scannedBytes: z.coerce.number().default(0),
  sampled: z.boolean().nullish(),
  warnings: z.array(z.unknown()).nullish(),
  recordLimitReached: z.boolean().nullish(),
});

function serverOf({ via, url, token, timeout, command = ["mcp-server-dynatrace"] }: DynatraceSettings): McpServer {
  if (via === "remote-mcp")
    return { url: url + GATEWAY, headers: { authorization: `Bearer ${token}` }, env: {}, timeout };
  // The server's own budget never renews, so Nightdesk's daily one takes its place.
  const switches = { DT_MCP_DISABLE_TELEMETRY: "true", DT_GRAIL_QUERY_BUDGET_GB: "-1" };
  return { command, headers: {}, env: { DT_ENVIRONMENT: url, DT_PLATFORM_TOKEN: token, ...switches }, timeout };
}

export function mcpServer(settings: DynatraceSettings): Transport {
  const namesOf = (role: keyof typeof TOOLS): string[] => [settings.tools?.[role] ?? TOOLS[role]].flat();
  const connection = new McpConnection(serverOf(settings), [...namesOf("dql"), ...namesOf("assistant")]);
  const closing = new AbortController();
  const turns: number[] = [];
  let offered: Tool[] | undefined;

  async function discover(role: keyof typeof TOOLS): Promise<Tool | undefined> {
    const tools: Tool[] = offered ?? (await connection.tools().catch((error) => Promise.reject(translated(error))));
    offered = tools;
    return tools.find(({ name }) => namesOf(role).includes(name));
  }

  async function call({ name, inputSchema }: Tool, text: string, options: JsonObject = {}): Promise<McpAnswer> {
    const { properties = {}, required = [] } = inputSchema;
    const [main = ""] = [...required, ...Object.keys(properties)];
    const known = Object.entries(options).filter(([option]) => option in properties);
    await takeTurn();
    return connection.call(name, { ...Object.fromEntries(known), [main]: text }).catch((error) => {
      if (!(error instanceof McpToolError)) offered = undefined;
      throw translated(error);
    });
  }

  async function takeTurn(): Promise<void> {
    closing.signal.throwIfAborted();
    if (settings.via !== "local-mcp") return;
    const now = performance.now();
    const turn = turns.length < LOCAL_PACE.calls ? now : Math.max(now, (turns.shift() ?? 0) + LOCAL_PACE.perMs);
    turns.push(turn);
    await sleep(turn - now, undefined, { signal: closing.signal });
  }

  return {
    async run(statement) {
      const tool = await discover("dql");
      if (tool) {
        const limits = { recordLimit: MOST_RECORDS, recordSizeLimitMB: MOST_RESULT_MB, includeTypes: false };
        return answerIn(await call(tool, statement, limits));
      }
      offered = undefined;
      const missing = `Dynatrace's MCP server offers no tool called ${namesOf("dql").join(" or ")}`;
      throw new DynatraceFailure("refused", `${missing}. Name the one that runs DQL in dynatrace.tools.dql.`);
    },
    async assistant() {
      const tool = await discover("assistant");
      return (
        tool &&
        (async (question) => {
          const { text } = await call(tool, question);
          // The local server reports these failures as if they were answers.
          if (/\*\*Status:\*\* FAILED|skill is not available/i.test(text)) throw new DynatraceFailure("refused", text);
          return text;
        })
      );
    },
    close() {
      closing.abort();
      return connection.close();
    },
  };
}

function answerIn({ text, structured, meta }: McpAnswer): Answer {
  const local = localResult.safeParse(meta).data;
  if (local) {
    const { records, warnings, recordLimitReached, sampled, scannedBytes } = local;
    const notifications = warnings?.map((warning) => ({ message: JSON.stringify(warning) }));
    // Its warnings also tell of the budget, and a cut by size shows only in them.
    return answerOf(records, { grail: { scannedBytes, notifications, sampled: sampled || recordLimitReached } });
  }
  const labelled = (label: string): unknown => {
    const [, after] = text.split(new RegExp(`^${label}:\\s*`, "m"));
    return after === undefined ? undefined : jsonIn(after.split(/\n(?=[A-Z][\w ]+:$)/m, 1)[0] ?? "");
  };
  const inText = () => ({ records: labelled("Query result records"), metadata: labelled("Query metadata") });
  const remote = remoteResult.safeParse(structured ?? inText()).data;
  if (remote) return answerOf(remote.records, remote.metadata);
  throw text ? new DynatraceFailure("unavailable", `Dynatrace gave no records: ${text.slice(0, 200)}`) : unreadable();
}

function translated(error: unknown): unknown {
  const text = messageOf(error);
  if (!(error instanceof McpToolError)) {
    const { status, name } = error as { status?: number; name?: string };
    return status || name === "UnauthorizedError" ? failureOf(status ?? 401, text) : error;
  }
  if (/^Rate limit exceeded/i.test(text)) return new DynatraceFailure("rate", text, LOCAL_PACE.perMs / SECOND);
  const status = /(?:status|"code")\W{0,4}(?:code\W{0,4})?([45]\d\d)\b/i.exec(text)?.[1];
  return failureOf(Number(status ?? 400), text);
}
