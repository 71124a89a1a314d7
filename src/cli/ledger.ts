import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { Refusal } from "../core/errors.ts";
import type { LedgerEntry, RunView } from "../server/views.ts";
import { ledgerTable, runText } from "./agent-text.ts";
import { Client, withQuery } from "./client.ts";
import {
  type ListOptions,
  limitOption,
  type RemoteOptions,
  remoteCommand,
  show,
  showList,
  withPlace,
} from "./remote.ts";
import { timeOf } from "./time-option.ts";

interface LedgerOptions extends ListOptions {
  readonly csv?: boolean;
  readonly from?: string;
  readonly to?: string;
}

export function register(program: Command): void {
  withPlace(remoteCommand(program, "ledger [text]", "list agents' tool calls, newest first, or search them for a text"))
    .option("--agent <name>", "only this agent's")
    .option("--tool <name>", "only this tool's")
    .option("--run <id>", "only this run's")
    .option("--outcome <outcome>", "held, blocked, running, ok, failed or unknown")
    .option("--decision <decision>", "allow, hold or deny")
    .option("--from <time>", "since this time, or for this long, such as 24h")
    .option("--to <time>", "and up to this time")
    .addOption(limitOption())
    .addOption(new Option("--csv", "print every match, as CSV").conflicts(["json", "limit"]))
    .action(async (search: string | undefined, { url, json, csv, limit, ...filter }: LedgerOptions) => {
      const client = await Client.connect({ url });
      const query = {
        ...filter,
        search,
        from: await timeOf("--from", filter.from),
        to: await timeOf("--to", filter.to),
      };
      if (csv) return exportCsv(await client.send("GET", withQuery("/ledger.csv", query)));
      showList({ json }, await client.first<LedgerEntry>(withQuery("/ledger", query), limit), ledgerTable, "No calls.");
    });

  remoteCommand(
    program,
    "run <id>",
    "show the steps of an agent's run, with the guard's reasons and their sources",
  ).action(async (id: string, options: RemoteOptions) => {
    const run = await (await Client.connect(options)).get<RunView>(`/runs/${encodeURIComponent(id.trim())}`);
    show(options, run, runText);
  });
}

async function exportCsv(csv: Readable): Promise<void> {
  await pipeline(csv, process.stdout).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw new Refusal("busy", `The export was cut short: ${error.message}`);
  });
}
