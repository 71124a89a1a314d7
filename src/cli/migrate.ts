import { resolve } from "node:path";
import type { Command } from "commander";
import { Refusal } from "../core/errors.ts";
import { plural } from "../core/format.ts";
import { print, printJson } from "./output.ts";

export function register(program: Command): void {
  program
    .command("migrate")
    .description("move a stopped install's state to the PostgreSQL of NIGHTDESK_DATABASE_URL")
    .option("--data-dir <dir>", "the install's data folder", ".nightdesk")
    .option("--json", "print JSON")
    .action(run);
}

async function run(options: { readonly dataDir: string; readonly json?: boolean }): Promise<void> {
  const url = (await import("../state/location.ts")).databaseUrlIn(process.env);
  if (!url) throw new Refusal("invalid", "Set NIGHTDESK_DATABASE_URL to the empty database that the state moves to.");
  const moved = await (await import("../state/postgres/move.ts")).moveState(resolve(options.dataDir), url);
  if (options.json) return printJson(moved);
  const counts = Object.values(moved.tables);
  const rows = counts.reduce((sum, count) => sum + count, 0);
  print(`Moved ${plural(rows, "row")} of ${plural(counts.length, "table")} to PostgreSQL.`);
  print(`The audit chain is intact, and its head is ${moved.head}.`);
  print("Start Nightdesk with the same NIGHTDESK_DATABASE_URL. Telemetry stays in the data folder.");
}
