import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { Refusal } from "../core/errors.ts";
import type { LedgerEntry, LedgerPage, RunView } from "../server/views.ts";
import { ledgerTable, runText } from "./agent-text.ts";
import { withPlace } from "./agents.ts";
import { Client } from "./client.ts";
import { dim, print, printJson } from "./output.ts";
import { type RemoteOptions, remoteCommand } from "./remote.ts";

interface LedgerOptions extends RemoteOptions {
  readonly csv?: boolean;
  readonly limit: string;
}

const LARGEST_PAGE = 1000;

export function register(program: Command): void {
  withPlace(remoteCommand(program, "ledger [text]", "list agents' tool calls, newest first, or search them for a text"))
    .option("--agent <name>", "only this agent's")
    .option("--tool <name>", "only this tool's")
    .option("--run <id>", "only this run's")
    .option("--outcome <outcome>", "held, blocked, running, ok, failed or unknown")
    .option("--decision <decision>", "allow, hold or deny")
    .option("--from <time>", "ISO 8601")
    .option("--to <time>", "ISO 8601")
    .option("--limit <n>", "how many to list", "20")
    .addOption(new Option("--csv", "print every match, as CSV").conflicts(["json", "limit"]))
    .action(async (search: string | undefined, { url, json, csv, limit, ...filter }: LedgerOptions) => {
      const client = await Client.connect({ url });
      const query = new URLSearchParams({ ...filter, ...(search !== undefined && { search }) });
      if (csv) return exportCsv(await client.send("GET", `/ledger.csv?${query}`));
      if (!/^[1-9]\d*$/.test(limit)) throw new Refusal("invalid", `--limit: "${limit}" is not a whole number above 0.`);
      const page = await latest(client, query, Number(limit));
      if (json) return printJson(page);
      print(page.items.length > 0 ? ledgerTable(page.items) : "No calls.");
      if (page.nextCursor) print(dim("There may be older ones. Raise --limit to see them."));
    });

  remoteCommand(
    program,
    "run <id>",
    "show the steps of an agent's run, with the guard's reasons and their sources",
  ).action(async (id: string, options: RemoteOptions) => {
    const run = await (await Client.connect(options)).get<RunView>(`/runs/${encodeURIComponent(id.trim())}`);
    if (options.json) printJson(run);
    else print(runText(run));
  });
}

async function latest(client: Client, query: URLSearchParams, limit: number): Promise<LedgerPage> {
  const items: LedgerEntry[] = [];
  for (;;) {
    query.set("limit", String(Math.min(limit - items.length, LARGEST_PAGE)));
    const { items: more, nextCursor } = await client.get<LedgerPage>(`/ledger?${query}`);
    items.push(...more);
    if (nextCursor === undefined || items.length === limit) return { items, nextCursor };
    query.set("cursor", nextCursor);
  }
}

async function exportCsv({ body }: Response): Promise<void> {
  await pipeline(body ?? [], process.stdout).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw new Refusal("busy", `The export was cut short: ${error.message}`);
  });
}
