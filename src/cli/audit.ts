import { existsSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import type { Command } from "commander";
import type { Verdict } from "../audit/check.ts";
import { formatHead, headsIn } from "../audit/head.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { plural } from "../core/format.ts";
import type { AuditEntry } from "../reports/audit.ts";
import type { Head } from "../state/chain.ts";
import { Client, withQuery } from "./client.ts";
import { download } from "./download.ts";
import { dim, green, headedTable, red } from "./output.ts";
import { type ListOptions, limitOption, type RemoteOptions, remoteCommand, show, showList } from "./remote.ts";
import { inLocalTime, localTime } from "./time-text.ts";

export function register(program: Command): void {
  const audit = program.command("audit").description("list who did what, and check that the log is untouched");

  const list = remoteCommand(audit, "list", "list who did what, newest first", { isDefault: true });
  list
    .option("--actor <name>", "only what this person or token did")
    .option("--all", "also Nightdesk's own routine steps")
    .addOption(limitOption())
    .action(async ({ actor, all, limit, ...options }: ListOptions & { actor?: string; all?: boolean }) => {
      const page = await (await Client.connect(options)).first<AuditEntry>(withQuery("/audit", { actor, all }), limit);
      showList(options, page, auditTable, "Nothing is recorded.");
    });

  remoteCommand(audit, "head", "print the end of the chain, to keep somewhere else").action(
    async (options: RemoteOptions) =>
      show(options, await (await Client.connect(options)).get<{ head: string }>("/audit/head"), ({ head }) => head),
  );

  remoteCommand(audit, "verify [export]", "find edited or removed entries, on the server or in an export")
    .option("--head <head>", "an earlier head, or a file of them: finds a cut or rewritten log")
    .action(async (file: string | undefined, options: RemoteOptions & { head?: string }) => {
      const heads = options.head === undefined ? [] : await headsFrom(options.head);
      const verdict = file
        ? await verifyFile(file, heads)
        : await (await Client.connect(options)).post<Verdict>("/audit/verify", { heads: heads.map(formatHead) });
      show(options, verdict, () => verdictText(verdict, heads.length));
      if (!verdict.intact) process.exitCode = 1;
    });

  remoteCommand(audit, "export <file>", "save the whole log, to be verified with no server").action(
    async (file: string, options: RemoteOptions) => {
      const { bytes } = await download(await Client.connect(options), "/audit/export", file);
      show(options, { file, bytes }, () => `Wrote ${file}.\n${dim(`Check it with: nightdesk audit verify ${file}`)}`);
    },
  );
}

async function headsFrom(given: string): Promise<Head[]> {
  if (/^\s*\d+:/.test(given) && !existsSync(given)) return headsIn(given);
  // Windows PowerShell saves redirected output as UTF-16, which is a NUL after each of these characters.
  return readFile(given, "latin1")
    .then((text) => headsIn(text.replaceAll("\0", "")))
    .catch(unreadable(given));
}

async function verifyFile(file: string, heads: readonly Head[]): Promise<Verdict> {
  const { verifyExport } = await import("../audit/export-file.ts");
  return open(file)
    .then((handle) => verifyExport(handle.readLines(), heads).finally(() => handle.close()))
    .catch(unreadable(file));
}

function unreadable(file: string): (error: unknown) => never {
  return (error) => {
    throw new Refusal("invalid", `Cannot read ${file}: ${messageOf(error)}`);
  };
}

function verdictText(
  { intact, entries, erased, head, problems, problemCount, rulings }: Verdict,
  heads: number,
): string {
  if (!intact) {
    const more = problemCount > problems.length ? [`And ${problemCount - problems.length} more.`] : [];
    const lines = [...problems.map(({ text }) => text), ...more];
    return [red("The audit log is not as it was written."), ...lines.map((line) => `  ${line}`)].join("\n");
  }
  const sealed = rulings ? ` and ${plural(rulings.checked, "ruling")} of the guard` : "";
  const lines = [
    `${green("Intact:")} ${plural(entries, "entry", "entries")}${sealed}.`,
    erased > 0 && `Recorded erasures took data from ${plural(erased, "entry", "entries")}.`,
    rulings?.expired && `Past their retention, and gone: ${plural(rulings.expired, "ruling")}.`,
    `Head: ${head}`,
    heads > 0
      ? `It passes through ${plural(heads, "earlier head")}.`
      : dim("Only an earlier head, given with --head, shows a log that was cut or written anew."),
  ];
  return lines.filter(Boolean).join("\n");
}

function auditTable(entries: readonly AuditEntry[]): string {
  const rows = entries.map(({ at, actor, stream, text }) => [localTime(at), actor, dim(stream), inLocalTime(text)]);
  return headedTable(["AT", "WHO", "ON", "WHAT"], rows);
}
