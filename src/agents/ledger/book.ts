import { hash } from "node:crypto";
import type { Insertable } from "kysely";
import { subjectKey } from "../../core/subject.ts";
import { cursorOf, setCursor } from "../../state/cursors.ts";
import type { StateDatabase } from "../../state/database.ts";
import { isAmong, precompiled, precompiledInsert } from "../../state/precompiled.ts";
import type { Tables } from "../../state/tables.ts";
import type { LedgerEntry, UsageEntry } from "./entry.ts";
import { Hours } from "./hours.ts";

const UUID_V7 = /^[\da-f]{8}-[\da-f]{4}-7/;

/**
 * `scope` is the trace, where there is one, so that the guard and telemetry arrive at the same id for a call.
 * Where the call's own id begins with its time, so does this, and a commit writes one page of the index, not one a call.
 */
export function entryId(scope: string, callId: string, tool: string): string {
  const digest = hash("sha256", JSON.stringify([scope, callId, tool]));
  const time = UUID_V7.test(callId) ? callId.slice(0, 8) + callId.slice(9, 11) : "";
  return `call-${time}${digest.slice(0, 24)}`;
}

export interface Filing {
  /** When to give up on a call that is held or running. */
  readonly due?: number;
  /** Telemetry's id for the call. */
  readonly seenAs?: string;
  /** Puts it in the feed again. */
  readonly again?: boolean;
}

interface Line {
  /** As it was when the transaction began. */
  readonly stored?: LedgerEntry;
  readonly entry: LedgerEntry;
  readonly row: Insertable<Tables["ledger"]>;
  readonly publish?: boolean;
}

const rowsBy = (column: "id" | "seen_as") =>
  precompiled((db, { list }: { list: string }) =>
    db
      .selectFrom("ledger")
      .selectAll()
      .where(isAmong(db, column, list)),
  );
const ROWS_BY = { id: rowsBy("id"), seen_as: rowsBy("seen_as") };

const CHANGING = ["position", "seen_as", "agent", "run_id", "time", "outcome", "decision", "due", "data"] as const;

const writeCalls = precompiledInsert((db, rows: readonly Line["row"][]) =>
  db
    .insertInto("ledger")
    .values(rows)
    .onConflict((conflict) =>
      conflict
        .column("id")
        .doUpdateSet(({ ref }) => Object.fromEntries(CHANGING.map((name) => [name, ref(`excluded.${name}`)]))),
    ),
);

const usageAmong = precompiled((db, { list }: { list: string }) =>
  db
    .selectFrom("model_calls")
    .select("data")
    .where(isAmong(db, "id", list)),
);

const writeUsage = precompiledInsert((db, rows: readonly Insertable<Tables["model_calls"]>[]) =>
  db
    .insertInto("model_calls")
    .values(rows)
    .onConflict((conflict) =>
      conflict.column("id").doUpdateSet(({ ref }) => ({ agent: ref("excluded.agent"), data: ref("excluded.data") })),
    ),
);

/** The only writer of the ledger. It gathers one transaction's changes, and keeps the feed and the sums in step. */
export class Book {
  readonly #db: StateDatabase;
  readonly #lines = new Map<string, Line>();
  readonly #aliases = new Map<string, string>();
  readonly #changed = new Map<string, Line>();
  readonly #usage = new Map<string, UsageEntry>();

  constructor(db: StateDatabase) {
    this.#db = db;
  }

  async load(values: readonly string[], column: "id" | "seen_as" = "id"): Promise<void> {
    if (values.length === 0) return;
    for (const { row: _, ...row } of await ROWS_BY[column](this.#db, { list: JSON.stringify(values) })) {
      const stored: LedgerEntry = JSON.parse(row.data);
      if (!this.#lines.has(row.id)) this.#lines.set(row.id, { stored, entry: stored, row });
      if (row.seen_as) this.#aliases.set(row.seen_as, row.id);
    }
  }

  /** Of those that were loaded or put. */
  get(id: string): LedgerEntry | undefined {
    return this.#lines.get(this.#aliases.get(id) ?? id)?.entry;
  }

  dueOf(id: string): number {
    return this.#lines.get(id)?.row.due ?? Infinity;
  }

  /** An entry that may exist must have been loaded. */
  put(entry: LedgerEntry, { due, seenAs, again }: Filing = {}): LedgerEntry {
    const { id, runId, tool, time, outcome } = entry;
    const before = this.#lines.get(id);
    const open = outcome === "held" || outcome === "running";
    const row = {
      id,
      position: again ? null : (before?.row.position ?? null),
      seen_as: seenAs ?? before?.row.seen_as ?? null,
      agent: subjectKey(entry.agent),
      run_id: runId,
      tool,
      time,
      outcome,
      decision: entry.guard?.decision ?? null,
      due: open ? (due ?? before?.row.due ?? null) : null,
      data: JSON.stringify(entry),
    };
    const line = { stored: before?.stored, entry, row, publish: row.position === null && outcome !== "running" };
    this.#lines.set(id, line);
    if (seenAs) this.#aliases.set(seenAs, id);
    this.#changed.set(id, line);
    return entry;
  }

  /** Replaces the model call of that id, if there is one, without putting it in the feed again. */
  putUsage(id: string, usage: UsageEntry): void {
    this.#usage.set(id, usage);
  }

  async save(): Promise<void> {
    const hours = new Hours();
    await this.#saveCalls(hours);
    await this.#saveUsage(hours);
    await hours.save(this.#db);
  }

  async #saveCalls(hours: Hours): Promise<void> {
    const lines = [...this.#changed.values()].sort((a, b) => a.entry.time - b.entry.time);
    const published = lines.filter(({ publish }) => publish);
    const start = published.length > 0 ? await cursorOf(this.#db, "feed") : 0;
    for (const [index, { row }] of published.entries()) row.position = start + index + 1;
    if (published.length > 0) await setCursor(this.#db, "feed", start + published.length);
    for (const { stored, entry } of lines) {
      if (stored) hours.addCall(stored, -1);
      hours.addCall(entry, 1);
    }
    // Rulings are sealed in the order of rows, so one on a call that telemetry showed first needs a new row.
    const ruledLate = lines.filter(({ stored, entry }) => stored && !stored.guard && entry.guard);
    for (const { row } of ruledLate) await this.#db.deleteFrom("ledger").where("id", "=", row.id).execute();
    await writeCalls(
      this.#db,
      lines.map(({ row }) => row),
    );
  }

  async #saveUsage(hours: Hours): Promise<void> {
    if (this.#usage.size === 0) return;
    for (const { data } of await usageAmong(this.#db, { list: JSON.stringify([...this.#usage.keys()]) }))
      hours.addUsage(JSON.parse(data), -1);
    const rows = [...this.#usage].map(([id, usage]) => {
      hours.addUsage(usage, 1);
      return { id, agent: subjectKey(usage.agent), run_id: usage.runId, time: usage.time, data: JSON.stringify(usage) };
    });
    await writeUsage(
      this.#db,
      rows.sort((a, b) => a.time - b.time),
    );
  }
}
