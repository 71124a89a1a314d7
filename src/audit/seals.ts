import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import type { LedgerEntry } from "../agents/ledger/entry.ts";
import { NIGHTDESK } from "../core/actor.ts";
import { plural } from "../core/format.ts";
import { subjectKey } from "../core/subject.ts";
import { type Clock, floorTo, HOUR, toInstant, toMs } from "../core/time.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import type { StateDatabase } from "../state/database.ts";
import { appendNext, type Journal, lastIn } from "../state/journal.ts";
import { EXPIRIES, type Expiry, SEALS, type Seal } from "./events.ts";

const CURSOR = "sealed";
const ROWS_PER_SEAL = 100_000;
/** The guard shares the database, and waits behind one read at most. */
const ROWS_PER_READ = { sealing: 500, checking: 200 };

/** What a seal covers. None of it changes, or is personal. It is null where there is no ruling. */
const RULING = sql<string | null>`id || ' ' || decision || ' ' || agent || ' ' || tool`.as("ruling");

interface Line {
  readonly row: number;
  readonly time: number;
  readonly ruling: string | null;
}

function rowsAfter(db: StateDatabase, row: number) {
  return db.selectFrom("ledger").select(["row", "time", RULING]).where("row", ">", row).orderBy("row");
}

function textOf({ row, time, ruling }: Line): string {
  return `${row} ${time} ${ruling}\0`;
}

/** Seals the rulings that have none. Rows that hold no ruling move the cursor and append nothing. */
export async function sealRulings(journal: Journal, clock: Clock, stop?: AbortSignal): Promise<void> {
  for (let more = true; more && !stop?.aborted; ) {
    const after = await cursorOf(journal.db, CURSOR);
    const next = await nextSeal(journal.db, after);
    if (next.through === after) return;
    more = await journal.transact(async (db) => {
      // Another replica, or a request for the head, got there first.
      if ((await cursorOf(db, CURSOR)) !== after) return true;
      if (next.seal) await appendNext(db, SEALS, next.seal, { at: toInstant(clock()), actor: NIGHTDESK });
      await setCursor(db, CURSOR, next.through);
      return next.more;
    });
  }
}

/** A seal keeps to one hour, and retention removes whole hours, so no seal is ever left with a part of its rulings. */
async function nextSeal(db: StateDatabase, after: number): Promise<{ seal?: Seal; through: number; more: boolean }> {
  const digest = createHash("sha256");
  const observed: number[] = [];
  let [through, lastRow, count] = [after, after, 0];
  let first: Line | undefined;
  const ended = (more: boolean): { seal?: Seal; through: number; more: boolean } => {
    if (!first) return { through, more };
    const range = { firstRow: first.row, lastRow, from: toInstant(first.time), count };
    const bits = bitsOf(observed, range);
    return { through, more, seal: { type: "rulings.sealed", ...range, digest: digest.digest("hex"), observed: bits } };
  };
  for (; ; await setImmediate()) {
    const lines = await rowsAfter(db, through).limit(ROWS_PER_READ.sealing).execute();
    for (const line of lines) {
      if (first && line.row - first.row >= ROWS_PER_SEAL) return ended(true);
      if (line.ruling !== null) {
        first ??= line;
        if (floorTo(line.time, HOUR) !== floorTo(first.time, HOUR)) return ended(true);
        digest.update(textOf(line));
        [lastRow, count] = [line.row, count + 1];
      } else if (first) observed.push(line.row);
      through = line.row;
    }
    if (lines.length < ROWS_PER_READ.sealing) return ended(false);
  }
}

function bitsOf(
  rows: readonly number[],
  { firstRow, lastRow }: Pick<Seal, "firstRow" | "lastRow">,
): string | undefined {
  const offsets = rows.filter((row) => row < lastRow).map((row) => row - firstRow);
  if (offsets.length === 0) return undefined;
  const bits = Buffer.alloc(((lastRow - firstRow) >> 3) + 1);
  for (const offset of offsets) bits[offset >> 3] = (bits[offset >> 3] ?? 0) | (1 << (offset & 7));
  return bits.toString("base64");
}

/** Records that the rulings before a time are about to go, and gives the hour, or shorter retention, up to which they may. */
export async function expireRulings(journal: Journal, time: number, now: number): Promise<number> {
  const before = floorTo(time, Math.min(HOUR, now - time));
  const old = journal.db
    .selectFrom("ledger")
    .select("row")
    .where("time", "<", before)
    .where("decision", "is not", null);
  if (before > (await expiredBefore(journal.db)) && (await old.limit(1).executeTakeFirst())) {
    const event: Expiry = { type: "rulings.expired", before: toInstant(before) };
    await journal.transact((db) => appendNext(db, EXPIRIES, event, { at: toInstant(now), actor: NIGHTDESK }));
  }
  return before;
}

async function expiredBefore(db: StateDatabase): Promise<number> {
  const last = await lastIn<Expiry>(db, EXPIRIES);
  return last ? toMs(last.before) : -Infinity;
}

/** What is wrong with the rulings under a seal, or "expired" if retention has taken them. */
export async function checkSeal(db: StateDatabase, seal: Seal): Promise<"intact" | "expired" | { problem: string }> {
  const problem = await problemUnder(db, seal);
  if (!problem) return "intact";
  // Read afterwards, since retention may have begun on them meanwhile.
  return toMs(seal.from) < (await expiredBefore(db)) ? "expired" : { problem };
}

async function problemUnder(db: StateDatabase, seal: Seal): Promise<string | undefined> {
  const { firstRow, lastRow, from } = seal;
  const observed = Buffer.from(seal.observed ?? "", "base64");
  const wasObserved = (offset: number): boolean => ((observed[offset >> 3] ?? 0) & (1 << (offset & 7))) !== 0;
  const digest = createHash("sha256");
  let count = 0;
  for (let after = firstRow - 1; after < lastRow; await setImmediate()) {
    const page = rowsAfter(db, after).select(["id", "data"]).where("row", "<=", lastRow);
    const lines = await page.limit(ROWS_PER_READ.checking).execute();
    for (const line of lines) {
      if (line.ruling === null || wasObserved(line.row - firstRow)) continue;
      if (!agreesWithEntry(line)) return `The ruling on ${line.id} was edited.`;
      digest.update(textOf(line));
      count += 1;
    }
    after = lines.at(-1)?.row ?? lastRow;
  }
  const which = `the ${plural(seal.count, "ruling")} from ${from} on (ledger rows ${firstRow} to ${lastRow})`;
  if (count !== seal.count) return `Of ${which}, there are now ${count}.`;
  return digest.digest("hex") === seal.digest ? undefined : `At least one of ${which} was edited.`;
}

/** People are shown the entry, so it must say what the sealed columns do. */
function agreesWithEntry({ ruling, time, data }: Line & { readonly data: string }): boolean {
  try {
    const entry: LedgerEntry = JSON.parse(data);
    const stated = `${entry.id} ${entry.guard?.decision} ${subjectKey(entry.agent)} ${entry.tool}`;
    // SQLite gives back a text only as far as its first NUL, and as UTF-8 has it.
    const readable = (text: string): string | undefined => Buffer.from(text).toString().split("\0")[0];
    return entry.time === time && (stated === ruling || readable(stated) === readable(ruling ?? ""));
  } catch {
    return false;
  }
}
