import { z } from "zod";
import { messageOf } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import { McpConnection, McpToolError, mcpServerFields, ONE_TRANSPORT } from "../core/mcp.ts";
import type { Effect } from "./effect.ts";
import type { ActionOutcome } from "./proposal.ts";
import { fillJson, placeholdersIn } from "./template.ts";

const REPLY_CHARACTERS = 500;

export const mcpToolSchema = z
  .strictObject({
    ...mcpServerFields,
    tool: z.string().min(1).describe("The one tool that this action can call"),
    input: z.record(z.string(), z.json()).default({}),
  })
  .refine(...ONE_TRANSPORT)
  .refine(
    ({ url = "", headers, command = [], env, tool }) => placeholdersIn([url, headers, command, env, tool]).length === 0,
    "arguments go in `input`, and nowhere else",
  );

type McpTool = z.output<typeof mcpToolSchema>;

/** Throws unless the server answers and has the tool. The caller closes the connection. */
export async function reachTool(declared: McpTool): Promise<McpConnection> {
  const connection = new McpConnection(declared, [declared.tool]);
  if ((await connection.tools()).length > 0) return connection;
  await connection.close();
  throw new Error(`the server has no tool called ${declared.tool}`);
}

export function mcpToolEffect(declared: McpTool): Effect {
  const { tool, input, url, command } = declared;
  return {
    placeholders: placeholdersIn(input),
    preview: (values) => `Call ${tool} on ${url ?? command?.join(" ")}\n${JSON.stringify(fillJson(input, values))}`,
    apply: (values) =>
      reachTool(declared).then(
        (connection) => call(connection, tool, fillJson(input, values) as JsonObject),
        (error) => ({ kind: "failed", detail: `Nothing was sent: ${messageOf(error)}.` }),
      ),
  };
}

async function call(connection: McpConnection, tool: string, input: JsonObject): Promise<ActionOutcome> {
  try {
    const { text } = await connection.call(tool, input);
    return { kind: "done", detail: `${tool} answered${text ? `: ${text.slice(0, REPLY_CHARACTERS)}` : "."}` };
  } catch (error) {
    const reason = messageOf(error).slice(0, REPLY_CHARACTERS);
    if (error instanceof McpToolError) return { kind: "failed", detail: `${tool} failed: ${reason}` };
    return { kind: "unknown", detail: `${tool} did not answer: ${reason}.` };
  } finally {
    await connection.close();
  }
}
