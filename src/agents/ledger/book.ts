import { hash } from "node:crypto";
import type { Insertable } from "kysely";
import { subjectKey } from "../../core/subject.ts";
import { cursorOf, setCursor } from "../../state/cursors.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { Tables } from "../../state/tables.ts";
import type { LedgerEntry, UsageEntry } from "./entry.ts";
import { Hours } from "./hours.ts";

const ROWS_PER_STATEMENT = 500;

/** `scope` is the trace, where there is one, so that the guard and telemetry arrive at the same id for a call. */
export function entryId(scope: string, callId: string, tool: string): string {
  return `call-${hash("sha256", JSON.stringify([scope, callId, tool])).slice(0, 24)}`;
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

function* inChunks<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let at = 0; at < items.length; at += ROWS_PER_STATEMENT) yield items.slice(at, at + ROWS_PER_STATEMENT);
}

/** The only writer of the ledger. It gathers one transaction's changes, and keeps the feed and the sums in step. */
export class Book {
  readonly #db: StateDatabase;
  readonly #lines = new Map<string, Line>();
  readonly #aliases = new Map<string, string>();
  readonly #changed = new Set<string>();
  readonly #usage = new Map<string, UsageEntry>();

  constructor(db: StateDatabase) {
    this.#db = db;
  }

  async load(values: readonly string[], column: "id" | "seen_as" = "id"): Promise<void> {
    for (const chunk of inChunks(values)) {
      for (const { row: _, ...row } of await this.#db
        .selectFrom("ledger")
        .selectAll()
        .where(column, "in", chunk)
        .execute()) {
        const stored: LedgerEntry = JSON.parse(row.data);
        if (!this.#lines.has(row.id)) this.#lines.set(row.id, { stored, entry: stored, row });
        if (row.seen_as) this.#aliases.set(row.seen_as, row.id);
      }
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
    this.#lines.set(id, {
      stored: before?.stored,
      entry,
      row,
      publish: row.position === null && outcome !== "running",
    });
    if (seenAs) this.#aliases.set(seenAs, id);
    this.#changed.add(id);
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
    const lines = [...this.#changed]
      .flatMap((id) => this.#lines.get(id) ?? [])
      .sort((a, b) => a.entry.time - b.entry.time);
    const published = lines.filter(({ publish }) => publish);
    const start = published.length > 0 ? await cursorOf(this.#db, "feed") : 0;
    for (const [index, { row }] of published.entries()) row.position = start + index + 1;
    if (published.length > 0) await setCursor(this.#db, "feed", start + published.length);
    for (const { stored, entry } of lines) {
      if (stored) hours.addCall(stored, -1);
      hours.addCall(entry, 1);
    }
    const columns = ["position", "seen_as", "agent", "run_id", "time", "outcome", "decision", "due", "data"] as const;
    for (const chunk of inChunks(lines)) {
      await this.#db
        .insertInto("ledger")
        .values(chunk.map(({ row }) => row))
        .onConflict((conflict) =>
          conflict
            .column("id")
            .doUpdateSet(({ ref }) => Object.fromEntries(columns.map((name) => [name, ref(`excluded.${name}`)]))),
        )
        .execute();
    }
  }

  async #saveUsage(hours: Hours): Promise<void> {
    for (const chunk of inChunks([...this.#usage].sort(([, a], [, b]) => a.time - b.time))) {
      const ids = chunk.map(([id]) => id);
      const replaced = await this.#db.selectFrom("model_calls").select("data").where("id", "in", ids).execute();
      for (const { data } of replaced) hours.addUsage(JSON.parse(data), -1);
      const rows = chunk.map(([id, usage]) => {
        hours.addUsage(usage, 1);
        return {
          id,
          agent: subjectKey(usage.agent),
          run_id: usage.runId,
          time: usage.time,
          data: JSON.stringify(usage),
        };
      });
      await this.#db
        .insertInto("model_calls")
        .values(rows)
        .onConflict((conflict) =>
          conflict
            .column("id")
            .doUpdateSet(({ ref }) => ({ agent: ref("excluded.agent"), data: ref("excluded.data") })),
        )
        .execute();
    }
  }
}
