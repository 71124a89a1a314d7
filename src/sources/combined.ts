import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import { subjectKey } from "../core/subject.ts";
import { SECOND } from "../core/time.ts";
import { asSource, type OutsideSource } from "./outside.ts";
import {
  type Change,
  type Edge,
  overriding,
  queriesIn,
  type Reading,
  type Source,
  type Span,
  type SpanQuery,
  seriesKey,
} from "./source.ts";

const SPAN_ORDERS: Readonly<Record<SpanQuery["order"], (a: Span, b: Span) => number>> = {
  oldest: (a, b) => a.start - b.start,
  newest: (a, b) => b.start - a.start,
  slowest: (a, b) => b.durationMs - a.durationMs,
};

interface Merge<Item> {
  /** Of items with one key, that of the earliest source is kept. */
  key(item: Item): string;
  order?(a: Item, b: Item): number;
  readonly limit?: number;
}

/**
 * Our own store and the outside sources as one. An outside source that fails leaves the others' answers standing, and
 * is named in the reading's `failures`.
 */
export function combine<Own extends Source>(own: Own, outside: readonly OutsideSource[], bucketMs: number): Own {
  if (outside.length === 0) return own;
  const others = outside.map((one) => ({ name: one.name, source: asSource(one, bucketMs) }));

  async function read<Item>(
    ask: (source: Source) => Promise<Reading<Item>>,
    merge: Merge<NoInfer<Item>>,
  ): Promise<Reading<Item>> {
    const failures: string[] = [];
    const unanswered: string[] = [];
    const [first, ...rest] = await Promise.all([
      ask(own),
      ...others.map(({ name, source }) =>
        ask(source).catch((error): undefined => {
          failures.push(`${name} could not be read: ${messageOf(error)}`);
          unanswered.push(...queriesIn(error));
        }),
      ),
    ]);
    const readings = [first, ...rest.filter((reading) => reading !== undefined)];
    failures.push(...readings.flatMap((reading) => reading.failures ?? []));
    const items = distinct(readings, merge.key);
    if (merge.order) items.sort(merge.order);
    // A source that lags holds back only the answers that it has a part in, and an answer of nothing.
    const speaking = items.length > 0 ? readings.filter((reading) => reading.items.length > 0) : readings;
    const queries = speaking.flatMap((reading) => reading.queries ?? []);
    if (items.length === 0) queries.push(...unanswered);
    const limit = merge.limit ?? items.length;
    return {
      items: items.slice(0, limit),
      resolutionMs: Math.max(...speaking.map(({ resolutionMs }) => resolutionMs)),
      completeThrough: Math.min(...speaking.map(({ completeThrough }) => completeThrough)),
      truncated: failures.length > 0 || items.length > limit || readings.some(({ truncated }) => truncated),
      ...(queries.length > 0 && { queries }),
      ...(failures.length > 0 && { failures: failures.sort() }),
    };
  }

  return overriding(own, {
    subjects: (window) => read((source) => source.subjects(window), { key: subjectKey }),
    series: (query) => read((source) => source.series(query), { key: seriesKey }),
    edges: (window) => read((source) => source.edges(window), { key: edgeKey }),
    spans: (query) =>
      read((source) => source.spans(query), {
        key: ({ traceId, spanId }) => traceId + spanId,
        order: SPAN_ORDERS[query.order],
        limit: query.limit,
      }),
    logs: (query) =>
      read((source) => source.logs(query), {
        key: (line) => `${subjectKey(line)}${line.time} ${line.body}`,
        order: (a, b) => b.time - a.time,
        limit: query.limit,
      }),
    changes: (query) => read((source) => source.changes(query), { key: changeKey, order: (a, b) => a.time - b.time }),
  });
}

function distinct<Item>(readings: readonly Reading<Item>[], key: Merge<Item>["key"]): Item[] {
  const filled = readings.filter(({ items }) => items.length > 0);
  if (filled.length < 2) return [...(filled[0]?.items ?? [])];
  const seen = new Set<string>();
  return filled.flatMap(({ items }) => {
    const unseen = items.filter((item) => !seen.has(key(item)));
    for (const item of unseen) seen.add(key(item));
    return unseen;
  });
}

export function edgeKey({ caller, callee }: Edge): string {
  return subjectKey(caller) + subjectKey(callee);
}

function changeKey(change: Change): string {
  return `${subjectKey(change)}${change.kind} ${change.time} ${change.version}`;
}

const PATIENCE_MS = SECOND / 2;

/** The same source for callers that cannot wait: if it is slow, its last answer on subjects and edges stands in. */
export function impatient(outside: OutsideSource): OutsideSource {
  const { reads } = outside;
  return {
    ...outside,
    reads: {
      subjects: reads.subjects && orLast(reads.subjects.bind(reads)),
      edges: reads.edges && orLast(reads.edges.bind(reads)),
    },
  };
}

function orLast<Query, Answer>(ask: (query: Query) => Promise<Answer>): (query: Query) => Promise<Answer> {
  let last: Answer | undefined;
  let patience: Promise<unknown> | undefined;
  async function refresh(query: Query): Promise<void> {
    last = await ask(query).catch(() => last);
    patience = undefined;
  }
  return async (query) => {
    // Callers share one question, so none waits again for one that has already taken too long.
    patience ??= Promise.race([refresh(query), sleep(PATIENCE_MS, undefined, { ref: false })]);
    await patience;
    if (last === undefined) throw new Error("it has not answered");
    return last;
  };
}

/** Well inside the time for which a webhook's sender waits. */
const STORE_PATIENCE_MS = 10 * SECOND;

/** For work that is better done knowing nothing than not at all: no items, if the store fails or hangs. */
export function itemsOrNone<Item>(reading: Promise<Reading<Item>>): Promise<readonly Item[]> {
  return new Promise((resolve) => {
    const patience = setTimeout(resolve, STORE_PATIENCE_MS, []);
    void reading
      .then(
        ({ items }) => resolve(items),
        () => resolve([]),
      )
      .finally(() => clearTimeout(patience));
  });
}
