import { LRUCache } from "lru-cache";
import { Refusal } from "../../core/errors.ts";
import { type Clock, HOUR, MINUTE } from "../../core/time.ts";
import type { Journal } from "../../state/journal.ts";
import { limitOf } from "../engine/record-reads.ts";
import type { AgentSpan } from "../store.ts";
import type { Client } from "./client.ts";

export interface AgentBatch {
  readonly id: string;
  readonly size: number;
}

interface Options {
  readonly client: Client;
  readonly journal: Journal;
  readonly store: string;
  readonly keptMs: number;
  readonly clock: Clock;
}

interface Placed {
  readonly position: number;
  readonly time: number;
  readonly key: string;
  readonly batch: string;
  readonly text: string;
}

const PAGE = 1000;
/** ClickHouse reads from no replica that is five minutes behind, so spans that are missing after this have expired. */
const LONGEST_LAG = 10 * MINUTE;

/**
 * Agent spans in one order for all replicas. A batch is stored in ClickHouse, then given its positions in the state
 * database, whose transactions run one at a time, and only then acknowledged. So no position appears behind a cursor.
 */
export class AgentSpans {
  readonly #options: Options;
  /** The payloads of one commit share a batch. */
  readonly #placing = new LRUCache<string, Promise<void>>({ max: 1000 });
  #prunedAt = -Infinity;

  constructor(options: Options) {
    this.#options = options;
  }

  place(batch: AgentBatch): Promise<void> {
    const placing = this.#placing.get(batch.id) ?? this.#place(batch);
    this.#placing.set(batch.id, placing);
    return placing;
  }

  async read(afterPosition: number, asked: number): Promise<AgentSpan[]> {
    const limit = limitOf({ limit: asked });
    const spans: AgentSpan[] = [];
    for (let after = afterPosition; spans.length < limit; ) {
      const page = await this.#page(after, Math.min(PAGE, limit - spans.length));
      if (!page) break;
      for (const { text, position } of await this.#firstCopies(page.spans)) {
        if (text) spans.push({ ...JSON.parse(text), position });
      }
      after = page.through;
    }
    return spans;
  }

  #place({ id, size }: AgentBatch): Promise<void> {
    const { journal, store, keptMs, clock } = this.#options;
    const time = Math.floor(clock());
    return journal.transact(async (db) => {
      const newest = await db.selectFrom("span_batches").select("last").orderBy("last", "desc").limit(1).execute();
      const last = (newest[0]?.last ?? 0) + size;
      await db.insertInto("span_batches").values({ last, size, store, batch: id, time }).execute();
      if (time - this.#prunedAt < HOUR) return;
      this.#prunedAt = time;
      await db
        .deleteFrom("span_batches")
        .where("time", "<", time - keptMs)
        .execute();
    });
  }

  /** The spans at the next `count` positions, or undefined when there are no more. */
  async #page(after: number, count: number): Promise<{ spans: Placed[]; through: number } | undefined> {
    const { client, journal, store, keptMs, clock } = this.#options;
    const following = await journal.db
      .selectFrom("span_batches")
      .selectAll()
      .where("last", ">", after)
      .where("store", "=", store)
      .where("time", ">=", Math.floor(clock() - keptMs))
      .orderBy("last")
      .limit(count)
      .execute();
    const [head] = following;
    if (!head) return undefined;
    const from = Math.max(after, head.last - head.size);
    const batches = following.filter(({ last, size }) => last - size < from + count);
    const tail = batches.at(-1) ?? head;
    const through = Math.min(from + count, tail.last);
    const rows = await client.rows<[string, number, number, string, string]>(
      `SELECT batch, line, time, key, span FROM agent_spans WHERE batch IN {batches:Array(String)}
        AND (batch != {head:String} OR line >= {from:UInt64}) AND (batch != {tail:String} OR line < {to:UInt64})`,
      {
        batches: batches.map(({ batch }) => batch),
        ...{ head: head.batch, from: from - (head.last - head.size) },
        ...{ tail: tail.batch, to: through - (tail.last - tail.size) },
      },
    );
    const starts = new Map(batches.map(({ batch, last, size }) => [batch, last - size + 1]));
    const spans = rows.map(
      ([batch, line, time, key, text]): Placed => ({
        position: (starts.get(batch) ?? 0) + line,
        time,
        key,
        batch,
        text,
      }),
    );
    const found = new Set(spans.map(({ position }) => position));
    for (const { last, size } of batches.filter(({ time }) => time > clock() - LONGEST_LAG)) {
      for (let position = Math.max(from, last - size) + 1; position <= Math.min(through, last); position++) {
        if (!found.has(position)) throw new Refusal("busy", "ClickHouse does not yet show the newest agent spans.");
      }
    }
    return { spans: spans.sort((a, b) => a.position - b.position), through };
  }

  /** Leaves out spans that an earlier batch holds too. A batch that was never placed does not count. */
  async #firstCopies(spans: readonly Placed[]): Promise<readonly Placed[]> {
    const { client, journal } = this.#options;
    if (spans.length === 0) return spans;
    const repeated = await client.rows<[string, string[]]>(
      `SELECT key, groupUniqArray(batch) AS batches FROM agent_spans
      WHERE time IN {times:Array(Int64)} AND key IN {keys:Array(String)} GROUP BY key HAVING length(batches) > 1`,
      { times: spans.map(({ time }) => time), keys: spans.map(({ key }) => key) },
    );
    if (repeated.length === 0) return spans;
    const placed = await journal.db
      .selectFrom("span_batches")
      .select(["batch", "last"])
      .where("batch", "in", [...new Set(repeated.flatMap(([, batches]) => batches))])
      .execute();
    const lasts = new Map(placed.map(({ batch, last }) => [batch, last]));
    const copies = new Map(repeated);
    return spans.filter(
      ({ key, position }) => !copies.get(key)?.some((batch) => (lasts.get(batch) ?? Infinity) < position),
    );
  }
}
