import { z } from "zod";
import { entryName } from "../../actions/catalogue.ts";
import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { McpConnection, mcpServerFields, ONE_TRANSPORT } from "../../core/mcp.ts";
import { type Redact, withoutPersonalData } from "../../core/redact.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { Instant } from "../../core/time.ts";
import { type Check, type CheckResult, checkSchema, runCheck } from "./checks.ts";

const MOST_MCP_CHARACTERS = 64 * 1024;
const MOST_DESCRIPTION_CHARACTERS = 1000;

const mcpSchema = z
  .strictObject({
    name: entryName,
    ...mcpServerFields,
    tools: z.array(z.string(), "list the server's read-only tools that may be called").min(1),
  })
  .refine(...ONE_TRANSPORT);

const uniquelyNamed = [
  (entries: readonly { name: string }[]): boolean => new Set(entries.map(({ name }) => name)).size === entries.length,
  "a name is used twice; rename one",
] as const;

export const lookupSettingsSchema = z.strictObject({
  /** Markdown files, or folders of them. */
  runbooks: z.array(z.string()).default([]),
  checks: z
    .array(checkSchema)
    .refine(...uniquelyNamed)
    .default([]),
  mcp: z
    .array(mcpSchema)
    .refine(...uniquelyNamed)
    .default([]),
});

export type LookupSettings = z.output<typeof lookupSettingsSchema>;

interface McpTool {
  readonly server: string;
  readonly tool: string;
  readonly description: string;
  readonly parameters: JsonObject;
}

/** A resolved incident, with what was tried and what came of it. */
export interface PastIncident extends SubjectRef {
  readonly id: string;
  readonly openedAt: Instant;
  readonly title: string;
  readonly diagnosis: string;
  readonly resolution: string;
  readonly fixes: readonly { readonly title: string; readonly result: string }[];
}

export type PastIncidents = (subject: SubjectRef | undefined, limit: number) => Promise<PastIncident[]>;

/** A vendor's own assistant. What it says is an opinion, which no claim may rest on. */
export interface Adviser {
  readonly name: string;
  /** Undefined where the vendor does not offer it. */
  find(): Promise<((question: string) => Promise<string>) | undefined>;
}

/** What can be looked up beyond telemetry. Answers become stored evidence, so secrets are hidden on the way in. */
export class Lookups {
  readonly runbooks: readonly string[];
  readonly checks: readonly Check[];
  readonly servers: ReadonlyMap<string, McpConnection>;
  readonly pastIncidents: PastIncidents | undefined;
  readonly #advisers: readonly Adviser[];
  readonly #redact: Redact;

  constructor(
    { runbooks, checks, mcp }: LookupSettings,
    redact: Redact,
    pastIncidents?: PastIncidents,
    advisers: readonly Adviser[] = [],
  ) {
    this.#advisers = advisers;
    this.runbooks = runbooks;
    this.checks = checks;
    this.servers = new Map(mcp.map((server) => [server.name, new McpConnection(server, server.tools)]));
    this.pastIncidents = pastIncidents;
    this.#redact = redact;
  }

  check(name: string, given: JsonObject): Promise<CheckResult> {
    return this.#redacted(() => {
      const check = this.checks.find((one) => one.name === name);
      if (!check) throw new Error(`no check is called ${name}`);
      return runCheck(check, given);
    });
  }

  callTool(server: string, tool: string, given: JsonObject): Promise<{ output: string; truncated: boolean }> {
    return this.#redacted(async () => {
      const connection = this.servers.get(server);
      if (!connection) throw new Error(`no MCP server is called ${server}`);
      const { text, structured } = await connection.call(tool, given);
      const output = text || (JSON.stringify(structured) ?? "");
      return { output: output.slice(0, MOST_MCP_CHARACTERS), truncated: output.length > MOST_MCP_CHARACTERS };
    });
  }

  /** A server that cannot be reached offers its allowed tools by name, so that calling one records the failure. */
  async mcpTools(): Promise<McpTool[]> {
    const listings = [...this.servers].map(async ([server, connection]) => {
      const unreachable = connection.allowed.map((name) => ({
        name,
        description: name,
        inputSchema: { type: "object" },
      }));
      return (await connection.tools().catch(() => unreachable)).map(({ name, description = name, inputSchema }) => ({
        server,
        tool: name,
        description: description.slice(0, MOST_DESCRIPTION_CHARACTERS),
        parameters: inputSchema as JsonObject,
      }));
    });
    return (await Promise.all(listings)).flat();
  }

  async adviser(): Promise<{ name: string; ask(question: string): Promise<string> } | undefined> {
    for (const { name, find } of this.#advisers) {
      const ask = await find();
      if (ask) return { name, ask };
    }
    return undefined;
  }

  advice(question: string): Promise<{ adviser: string; output: string }> {
    return this.#redacted(async () => {
      const adviser = await this.adviser();
      if (!adviser) throw new Error("no vendor offers an assistant here");
      const output = await adviser.ask(withoutPersonalData(this.#redact(question)));
      return { adviser: adviser.name, output: output.slice(0, MOST_MCP_CHARACTERS) };
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers.values()].map((connection) => connection.close()));
  }

  async #redacted<Result extends { readonly output: string }>(ask: () => Promise<Result>): Promise<Result> {
    try {
      const result = await ask();
      return { ...result, output: this.#redact(result.output) };
    } catch (error) {
      throw new Error(this.#redact(messageOf(error)));
    }
  }
}
