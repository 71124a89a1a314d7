import { floorTo, HOUR, MINUTE } from "../../core/time.ts";
import { RECORD_TABLES, ROLLUP_TABLES } from "../rollup/tables.ts";
import type { Retention } from "../settings.ts";
import type { FileCatalog } from "./catalog.ts";
import type { Database } from "./database.ts";
import type { Intake } from "./intake.ts";
import type { Rollups } from "./rollups.ts";

const SWEEP_INTERVAL = 10 * MINUTE;
/** The rest of the allowed size is for the write-ahead log and for the copies that a checkpoint makes. */
const DATA_SHARE = 0.6;
/** Roughly what a stored rollup takes. */
const ROLLUP_BYTES = { timings: 80, step_counts: 4, log_counts: 4, readings: 20 } as const;

export interface StoreParts {
  readonly database: Database;
  readonly catalog: FileCatalog;
  readonly intake: Intake;
  readonly rollups: Rollups;
  readonly bucketMs: number;
}

/** Removes the oldest data. It runs between other jobs and has no timer, so an idle store does nothing. */
export class Sweeper {
  /** Whether the data is over its size although all that may go has gone. */
  full = false;
  readonly #parts: StoreParts;
  readonly #retention: Retention;
  #sweptAt = -Infinity;
  #tidiedAt = -Infinity;
  #bytesAtCheck = 0;

  constructor(parts: StoreParts, retention: Retention) {
    this.#parts = parts;
    this.#retention = retention;
  }

  /** Buckets from `openFrom` on are still filling, and are never removed. */
  async sweepIfDue(now: number, openFrom: number): Promise<void> {
    const { database, bucketMs } = this.#parts;
    const { records, rollups, size } = this.#retention;
    const timeIsUp = Math.abs(now - this.#sweptAt) >= (this.full ? bucketMs : Math.min(SWEEP_INTERVAL, records));
    if (!timeIsUp && database.bytesAppended - this.#bytesAtCheck < Math.min(size / 10, 1e9)) return;
    this.#sweptAt = now;
    const cutoff = (age: number): number => Math.min(floorTo(now - age, bucketMs), openFrom);
    await this.#dropRecords(cutoff(Math.min(records, rollups)));
    await this.#dropRollups(cutoff(rollups));
    if (now - this.#tidiedAt >= HOUR) {
      this.#tidiedAt = now;
      await database.transaction(() => this.#parts.catalog.dropUnused());
      this.#parts.intake.admission.forgetNumbers();
    }
    this.full = false;
    while (!this.full && (await this.#usedBytes()) > size * DATA_SHARE) this.full = !(await this.#dropOldest(openFrom));
    this.#bytesAtCheck = database.bytesAppended;
  }

  async #usedBytes(): Promise<number> {
    await this.#parts.database.checkpoint();
    return this.#parts.database.number("SELECT sum(used_blocks * block_size) FROM pragma_database_size()");
  }

  /** Drops a fifth of the records or, if rollups take more than half of the room, a fifth of those. */
  async #dropOldest(openFrom: number): Promise<boolean> {
    const { database, bucketMs } = this.#parts;
    const bytes = ROLLUP_TABLES.map((table) => `(SELECT count(*) FROM ${table}) * ${ROLLUP_BYTES[table]}`).join(" + ");
    const rollupsCrowd = (await database.number(`SELECT ${bytes}`)) > (this.#retention.size * DATA_SHARE) / 2;
    const rollupTimes = ROLLUP_TABLES.map((table) => `SELECT time FROM ${table}`).join(" UNION ALL ");
    for (const times of rollupsCrowd ? [rollupTimes] : ["SELECT time FROM buckets", rollupTimes]) {
      const sql = `SELECT quantile_disc(DISTINCT time, 0.2) FROM (${times}) WHERE time < $openFrom`;
      const last = (await database.rows<[number | null]>(sql, { openFrom }))[0]?.[0] ?? null;
      if (last === null) continue;
      await this.#dropRecords(last + bucketMs);
      if (times === rollupTimes) await this.#dropRollups(last + bucketMs);
      return true;
    }
    return false;
  }

  /** Later records for those buckets are rejected, since they would replace a whole rollup with a part. */
  async #dropRecords(to: number): Promise<void> {
    const { database, intake, rollups, bucketMs } = this.#parts;
    await rollups.markStale(intake.batch);
    const last =
      (await database.rows<[number | null]>("SELECT max(time) FROM buckets WHERE time < $to", { to }))[0]?.[0] ?? null;
    if (last === null) return;
    await rollups.refresh(RECORD_TABLES, { from: 0, to });
    await database.transaction(async () => {
      for (const table of [...RECORD_TABLES, "agent_spans", "receipts", "buckets"]) {
        await database.run(`DELETE FROM ${table} WHERE time < $to`, { to });
      }
      await database.set("prunedThrough", last + bucketMs);
      await database.set("position", intake.position);
    });
  }

  #dropRollups(to: number): Promise<void> {
    const { database, catalog } = this.#parts;
    return database.transaction(async () => {
      for (const table of [...ROLLUP_TABLES, "changes"])
        await database.run(`DELETE FROM ${table} WHERE time < $to`, { to });
      for (const stint of catalog.presence.all()) stint.first = Math.max(stint.first, to);
      await catalog.keepStints((stint) => stint.last >= to);
    });
  }
}
