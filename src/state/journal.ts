import { EventEmitter, once } from "node:events";
import { sql } from "kysely";
import type { Instant } from "../core/time.ts";
import { EMPTY_HEAD, type EventRow, type Head, linkOf, salted } from "./chain.ts";
import type { StateDatabase } from "./database.ts";
import { precompiled } from "./precompiled.ts";

interface AnyEvent {
  readonly type: string;
}

export interface Stamp {
  readonly at: Instant;
  /** A person's name, or "nightdesk". */
  readonly actor: string;
}

/** An event as the journal holds it. */
export type Entry<Event> = Event &
  Stamp & {
    /** Rises with each commit across all streams, so it serves as a cursor. */
    readonly position: number;
    readonly stream: string;
    readonly seq: number;
  };

/** The transactions that added an event. Most of the guard's add none, and wake nobody. */
const appended = new WeakSet<StateDatabase>();

/** The one append-only event log. Everything that happened is a stream of it. */
export class Journal {
  readonly db: StateDatabase;
  readonly #commits = new EventEmitter().setMaxListeners(0);
  #commitCount = 0;

  constructor(db: StateDatabase) {
    this.db = db;
  }

  /** Events and whatever is derived from them commit together, or not at all. */
  async transact<Result>(work: (db: StateDatabase) => Promise<Result>): Promise<Result> {
    const [result, isNews] = await this.db
      .transaction()
      .execute(async (db) => [await work(db), appended.has(db)] as const);
    if (isNews) this.wake();
    return result;
  }

  /** Tells those who follow that there may be more, as when another replica has committed. */
  wake(): void {
    this.#commitCount += 1;
    this.#commits.emit("commit");
  }

  /** Every event after a position, in commit order and in batches, waiting for more until it is aborted. */
  async *follow<Event>(position: number, batchSize: number, signal: AbortSignal): AsyncGenerator<Entry<Event>[]> {
    for (let cursor = position; !signal.aborted; ) {
      const commitsSeen = this.#commitCount;
      const events = await eventsAfter<Event>(this.db, cursor, batchSize);
      cursor = events.at(-1)?.position ?? cursor;
      if (events.length > 0) yield events;
      else if (commitsSeen === this.#commitCount) await once(this.#commits, "commit", { signal });
    }
  }

  async head(): Promise<number> {
    return (await headOf(this.db)).position;
  }
}

export async function headOf(db: StateDatabase): Promise<Head> {
  const last = db.selectFrom("events").select(["position", "hash"]).orderBy("position", "desc").limit(1);
  return (await last.executeTakeFirst()) ?? EMPTY_HEAD;
}

/**
 * Fails, on the unique key, if the stream has moved past `afterSeq`.
 * It extends the hash chain, so it belongs in `Journal.transact`, and two calls must not overlap.
 */
export async function append<Event extends AnyEvent>(
  db: StateDatabase,
  stream: string,
  afterSeq: number,
  events: readonly Event[],
  stamp: Stamp,
): Promise<Entry<Event>[]> {
  const entries: Entry<Event>[] = [];
  appended.add(db);
  // SQLite would give it back only as far as a NUL, and the hash would no longer fit.
  const actor = stamp.actor.replaceAll("\0", "\ufffd");
  let head = await headOf(db);
  for (const [index, event] of events.entries()) {
    const { type, ...data } = event;
    const place = { position: head.position + 1, stream, seq: afterSeq + index + 1 };
    const content = { ...place, type, at: stamp.at, actor, ...salted(JSON.stringify(data)) };
    const row = { ...content, hash: linkOf(head.hash, content), erased_by: null };
    await db.insertInto("events").values(row).execute();
    entries.push(toEntry<Event>(row));
    head = row;
  }
  return entries;
}

/** For a stream where it does not matter what came before. */
export async function appendNext<Event extends AnyEvent>(
  db: StateDatabase,
  stream: string,
  event: Event,
  stamp: Stamp,
): Promise<Entry<Event>> {
  const [entry] = await append(db, stream, (await lastIn(db, stream))?.seq ?? 0, [event], stamp);
  return entry as Entry<Event>;
}

/** Of all streams, in commit order. */
export async function eventsAfter<Event>(db: StateDatabase, position: number, limit: number): Promise<Entry<Event>[]> {
  const query = db.selectFrom("events").selectAll().where("position", ">", position);
  return (await query.orderBy("position").limit(limit).execute()).map(toEntry<Event>);
}

export async function readStream<Event>(db: StateDatabase, stream: string, afterSeq = 0): Promise<Entry<Event>[]> {
  const query = db.selectFrom("events").selectAll().where("stream", "=", stream).where("seq", ">", afterSeq);
  return (await query.orderBy("seq").execute()).map(toEntry<Event>);
}

const lastRow = precompiled((db, { stream }: { stream: string }) =>
  db.selectFrom("events").selectAll().where("stream", "=", stream).orderBy("seq", "desc").limit(sql.lit(1)),
);

export async function lastIn<Event>(db: StateDatabase, stream: string): Promise<Entry<Event> | undefined> {
  const [row] = await lastRow(db, { stream });
  return row && toEntry<Event>(row);
}

export function toEntry<Event>({ data, position, stream, seq, type, at, actor }: EventRow): Entry<Event> {
  return { ...JSON.parse(data), position, stream, seq, type, at, actor };
}
