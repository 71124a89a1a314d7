import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { JsonObject } from "../core/json.ts";
import { type Redact, redactJson } from "../core/redact.ts";
import { digestWith, type EventRow } from "../state/chain.ts";
import { appendNext, type Journal, type Stamp } from "../state/journal.ts";
import { EXPORTS, type Exported, isUpkeep } from "./events.ts";
import { EXPORT_FORMAT, type ExportLine, redactedText } from "./export-file.ts";
import { type ChainPage, ChainReader } from "./reader.ts";

/**
 * The whole chain as JSON lines. An entry that holds a secret is redacted, and then no longer fits its digest. So the
 * export ends with its own entry in the chain, which vouches for the redacted ones and shows that nothing was cut off.
 */
export async function* exportChain(journal: Journal, redact: Redact, stamp: () => Stamp): AsyncGenerator<string> {
  const reader = new ChainReader();
  const digest = createHash("sha256");
  let redacted = 0;

  const lineOf = (row: EventRow): ExportLine => {
    const data = isUpkeep(row) ? row.data : withoutSecrets(row.data, redact);
    if (data === row.data) return row;
    const { salt, ...rest } = row;
    const line = { ...rest, data, redacted: digestWith(salt, row.data) };
    digest.update(redactedText(line));
    redacted += 1;
    return line;
  };
  const textOf = ({ rows, erasures }: ChainPage): string =>
    [...erasures.map((ahead) => ({ ahead })), ...rows.map(lineOf)].map((line) => `${JSON.stringify(line)}\n`).join("");

  yield `${JSON.stringify({ nightdeskAudit: EXPORT_FORMAT })}\n`;
  for (let isLast = false; !isLast; await setImmediate()) {
    const page = await reader.next(journal.db);
    isLast = page.isLast;
    yield textOf(page);
  }
  yield await journal.transact(async (db) => {
    let text = "";
    for (let page = await reader.next(db); page.rows.length > 0; page = await reader.next(db)) text += textOf(page);
    await appendNext<Exported>(
      db,
      EXPORTS,
      { type: "audit.exported", redacted, digest: digest.digest("hex") },
      stamp(),
    );
    return `${text}${JSON.stringify((await reader.next(db)).rows[0])}\n`;
  });
}

/** An event's own field names, such as "token", are ours and mark no secret. Data that is not JSON was tampered with. */
function withoutSecrets(data: string, redact: Redact): string {
  try {
    const fields = Object.entries(JSON.parse(data) as JsonObject);
    return JSON.stringify(Object.fromEntries(fields.map(([name, value]) => [name, redactJson(value, redact)])));
  } catch {
    return redact(data);
  }
}
