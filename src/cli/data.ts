import { resolve } from "node:path";
import type { Command } from "commander";
import { Refusal } from "../core/errors.ts";
import { formatNumber, plural } from "../core/format.ts";
import type { ErasureReport } from "../data/erase.ts";
import type { Restored } from "../data/restore.ts";
import type { Stamp } from "../state/journal.ts";
import { Client } from "./client.ts";
import { download } from "./download.ts";
import { bold, dim, red, table, yellow } from "./output.ts";
import { type RemoteOptions, remoteCommand, show } from "./remote.ts";
import { localTime } from "./time-text.ts";

interface EraseOptions extends RemoteOptions {
  readonly incident?: string;
  readonly run?: readonly string[];
  readonly value?: readonly string[];
  readonly yes?: boolean;
}

interface RestoreOptions {
  readonly dataDir: string;
  readonly keepTokens?: boolean;
  readonly json?: boolean;
}

const PLACES: Readonly<Record<keyof ErasureReport["found"], string>> = {
  calls: "Tool calls in the ledger",
  entries: "Entries of the audit log",
  evidence: "Pieces of evidence",
  alerts: "Alerts",
  telemetry: "Records of telemetry",
};

export function register(program: Command): void {
  remoteCommand(program, "backup [file]", "save a running server's state and telemetry to one file").action(
    async (given: string | undefined, options: RemoteOptions) => {
      const file = given ?? `nightdesk-${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}.tar.gz`;
      const { bytes, headers } = await download(await Client.connect(options), "/backups", file);
      const hasTelemetry = headers["nightdesk-telemetry"] === "included";
      const rest = hasTelemetry
        ? ""
        : `\n${yellow("It holds the state alone. Back up telemetry with ClickHouse's tools.")}`;
      show(options, { file, bytes, hasTelemetry }, () => `Wrote ${file} (${formatNumber(bytes / 1e6)} MB).${rest}`);
    },
  );

  restoring(program, "restore <file>", "make a new data folder from a backup, with no server").action(
    async (file: string, { dataDir, keepTokens = false, json }: RestoreOptions) => {
      const { restore } = await import("../data/restore.ts");
      const restored = await restore(file, resolve(dataDir), keepTokens, localStamp());
      show({ json }, restored, () => restoredText(restored, dataDir));
    },
  );

  restoring(program, "disarm", "before serving, make safe a state that another tool restored").action(
    async ({ dataDir, keepTokens = false, json }: RestoreOptions) => {
      const { disarmRestored } = await import("../data/restore.ts");
      const restored = await disarmRestored(resolve(dataDir), process.env, keepTokens, localStamp());
      show({ json }, restored, () => restoredText(restored, dataDir));
    },
  );

  remoteCommand(program, "erase", "erase personal data for good; without --yes, a dry run")
    .option("--value <text...>", "whatever holds this, such as an e-mail address")
    .option("--run <id...>", "the tool calls of an agent's run")
    .option("--incident <id>", "the text, evidence and suspect calls of a resolved incident")
    .addOption(program.createOption("--dry-run", "only count what would be erased (the default)").conflicts("yes"))
    .option("--yes", "erase it")
    .action(async ({ incident, run, value, yes, ...options }: EraseOptions) => {
      if (!incident && !run && !value) throw new Refusal("invalid", "Say what, with --value, --run or --incident.");
      const body = { incidentId: incident, runs: run, values: value, dryRun: !yes };
      const report = await (await Client.connect(options)).post<ErasureReport>("/erasures", body);
      show(options, report, erasureText);
      if (yes && report.waiting.length > 0) process.exitCode = 1;
    });
}

function restoring(program: Command, nameAndArguments: string, description: string): Command {
  return program
    .command(nameAndArguments)
    .description(description)
    .option("--data-dir <dir>", "the data folder", ".nightdesk")
    .option("--keep-tokens", "keep named tokens, including any that were revoked after the backup")
    .option("--json", "print JSON");
}

function localStamp(): Stamp {
  return { at: new Date().toISOString(), actor: process.env.USER || process.env.USERNAME || "admin" };
}

function section(heading: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`)] : [];
}

function erasureText({ dryRun, found, waiting, kept }: ErasureReport): string {
  const rows = Object.entries(found).map(([place, count]) => [
    PLACES[place as keyof typeof found],
    formatNumber(count),
  ]);
  const next =
    "Nothing was changed. Add --yes to erase it. The guard and ingest wait while the files are written anew.";
  return [
    ...section(bold(dryRun ? "Would erase from:" : "Erased from:"), table(rows).split("\n")),
    ...section(yellow("Not yet, so erase again later:"), waiting),
    ...section("Stays:", kept),
    dim(dryRun ? next : "Backups, exports and messages that were sent keep their copies."),
  ].join("\n");
}

function restoredText(restored: Restored, dataDir: string): string {
  const { takenAt, hasTelemetry, auditProblems, incidents, heldCalls, revokedTokens } = restored;
  const done = [
    "All actions are frozen, and everyone is signed out.",
    incidents.length > 0 && `Fixes that may have run since were given up: ${incidents.join(", ")}.`,
    heldCalls > 0 && `Denied: ${plural(heldCalls, "held call")}.`,
    revokedTokens.length > 0 && `Revoked, so create them again: ${revokedTokens.join(", ")}.`,
    hasTelemetry === false && "It holds no telemetry, which was kept elsewhere.",
  ];
  return [
    ...section(
      `${bold("Restored")} as of ${localTime(takenAt)}.`,
      done.filter((line) => line !== false),
    ),
    ...section(red("Its audit log is not as it was written:"), auditProblems),
    ...section("Next:", [
      `nightdesk serve --data-dir ${dataDir}`,
      "Repeat any pause, revocation or erasure that came after the backup.",
      "nightdesk freeze off",
    ]),
  ].join("\n");
}
