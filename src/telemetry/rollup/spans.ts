import { entryOf } from "../../core/maps.ts";
import type { SubjectRef } from "../../core/subject.ts";
import { MINUTE, type Window } from "../../core/time.ts";
import { type Catalog, OTHER } from "../engine/catalog.ts";
import type { Stint } from "../presence.ts";
import { peersIn } from "./dependencies.ts";
import type { Peers } from "./peers.ts";
import type { AppendRollup } from "./tables.ts";
import { summarise, Tally } from "./timings.ts";
import { type Operation, type TraceObserver, type TraceSpan, walkTrace } from "./trace.ts";

/** Spans of one trace that end further apart than this may not be joined. */
export const TRACE_REACH = 5 * MINUTE;

/** Numbers stand for the ids. The parent of a root is 0. */
export type TraceRow = [
  trace: number,
  id: number,
  parentId: number,
  operation: number,
  end: number,
  durationMs: number,
  failed: boolean | number,
];

/** By the number of the bucket within the window, which is small enough to be a quick key. */
type Buckets<Value> = Map<number, Value>;

interface Steps {
  readonly counts: Buckets<{ count: number }>;
  /** The last span that was counted, so that its children of one name count once. */
  countedFor: TraceSpan | undefined;
}

/** An operation with what was found for it, so that a span costs no search of the catalog. */
interface Found extends Operation {
  /** By the name of the child span. */
  readonly steps: Map<string, Steps>;
  readonly calls: Map<Operation, Buckets<Tally>>;
  readonly loneCalls: Buckets<Tally>;
  own: Steps | undefined;
  requests: Buckets<Tally> | undefined;
}

const foundFor = (span: TraceSpan): Found => span.operation as Found;

/** Rolls up the spans that ended in a window. */
export class SpanRollup implements TraceObserver {
  readonly #catalog: Catalog;
  readonly #window: Window;
  readonly #bucketMs: number;
  readonly #firstBucket: number;
  readonly #found = new Map<number, Found>();
  readonly #timings = new Map<number, Buckets<Tally>>();
  readonly #steps = new Map<number, Steps["counts"]>();
  #trace = -1;
  #spans: TraceSpan[] = [];

  constructor(catalog: Catalog, window: Window, bucketMs: number) {
    this.#catalog = catalog;
    this.#window = window;
    this.#bucketMs = bucketMs;
    this.#firstBucket = Math.floor(window.from / bucketMs);
  }

  /** Takes every span of the window's traces, one trace after another. */
  add(row: TraceRow): void {
    const { 0: trace, 1: id, 2: parentId, 3: operation, 4: end, 5: durationMs, 6: failed } = row;
    if (trace !== this.#trace) {
      walkTrace(this.#spans, this);
      this.#spans = [];
      this.#trace = trace;
    }
    this.#spans.push({
      id,
      parentId,
      operation: this.#found.get(operation) ?? this.#begin(operation),
      end,
      durationMs,
      failed: Boolean(failed),
      parent: undefined,
      children: [],
    });
  }

  /** Hands over the rollups, and returns where dependencies were seen. */
  finish(append: AppendRollup): Stint[] {
    walkTrace(this.#spans, this);
    const sightings = this.#settleLoneCalls(peersIn(this.#catalog));
    this.#appendTo(append);
    return sightings;
  }

  span(span: TraceSpan): void {
    if (!this.#isInside(span)) return;
    const found = foundFor(span);
    found.own ??= this.#stepsOf(found, "");
    this.#count(found.own, span);
    for (const { operation } of span.children) {
      if (operation.name) this.#count(found.steps.get(operation.name) ?? this.#stepsOf(found, operation.name), span);
    }
  }

  request(span: TraceSpan, selfMs: number, ownError: boolean): void {
    if (!this.#isInside(span)) return;
    const found = foundFor(span);
    found.requests ??= this.#requestsOf(span.operation.subject, span.operation.name);
    this.#tallyAt(found.requests, span).add(span.durationMs, span.failed, ownError, selfMs);
  }

  call(caller: TraceSpan, callee: TraceSpan, timed: boolean): void {
    const to = callee.operation;
    const buckets = foundFor(caller).calls.get(to) ?? this.#beginCalls(foundFor(caller), to);
    const span = timed ? caller : callee;
    if (!this.#isInside(span)) return;
    const waited = timed && to.kind !== "consumer";
    const gapMs = waited ? Math.max(0, caller.durationMs - callee.durationMs) : undefined;
    this.#tallyAt(buckets, span).add(span.durationMs, span.failed || (waited && callee.failed), false, gapMs);
  }

  loneCall(client: TraceSpan): void {
    if (!this.#isInside(client)) return;
    this.#tallyAt(foundFor(client).loneCalls, client).add(client.durationMs, client.failed, false, undefined);
  }

  /** Comes last, when every trace has taught what it can about who answers at which peer. */
  #settleLoneCalls(peers: Peers): Stint[] {
    const sightings: Stint[] = [];
    for (const operation of this.#found.values()) {
      const { loneCalls } = operation;
      if (loneCalls.size === 0) continue;
      const destination = peers.destinationOf(operation);
      if (destination.kind === "unknown") continue;
      const isService = destination.kind === "service";
      const subject = isService ? destination.subject : this.#dependency(destination.ref);
      const calls = this.#callsOf(operation.subject, subject, isService ? destination.operation : operation.name);
      const requests = isService ? undefined : this.#requestsOf(subject, operation.name);
      for (const [bucket, { durations, errors }] of loneCalls) {
        entryOf(calls, bucket, newTally).addAll(durations, errors, isService ? durations.length : 0, []);
        if (!requests) continue;
        entryOf(requests, bucket, newTally).addAll(durations, errors, errors, durations);
        const time = this.#startOf(bucket);
        sightings.push({ subject, kind: "dependency", version: "", instance: "", first: time, last: time });
      }
    }
    return sightings;
  }

  #appendTo(append: AppendRollup): void {
    for (const [series, buckets] of this.#timings) {
      for (const [bucket, { errors, marked, durations, parts }] of buckets) {
        append("timings", [
          this.#startOf(bucket),
          series,
          errors,
          marked,
          ...summarise(durations),
          ...summarise(parts),
        ]);
      }
    }
    for (const [series, buckets] of this.#steps) {
      for (const [bucket, { count }] of buckets) append("step_counts", [this.#startOf(bucket), series, count]);
    }
  }

  #dependency(ref: SubjectRef): number {
    return this.#catalog.admitSubject(ref, false) ?? this.#catalog.subjects.force({ ...ref, subject: OTHER });
  }

  #begin(operation: number): Found {
    const { subject, name, kind, peer } = this.#catalog.operations.get(operation);
    const maps = { steps: new Map(), calls: new Map(), loneCalls: new Map() };
    const found = { subject, name, kind, peer, ...maps, own: undefined, requests: undefined };
    this.#found.set(operation, found);
    return found;
  }

  #beginCalls(from: Found, to: Operation): Buckets<Tally> {
    const { subject: caller, peer, name, kind } = from;
    if (kind === "client" || kind === "producer") {
      this.#catalog.routes.admit({ caller, peer, name, callee: to.subject, operation: to.name });
    }
    return entryOf(from.calls, to, () => this.#callsOf(caller, to.subject, to.name));
  }

  #stepsOf({ subject, name, steps }: Found, detail: string): Steps {
    const series = this.#catalog.seriesOrOther({ subject, family: "steps", name, detail });
    const counts = entryOf(this.#steps, series, () => new Map());
    return entryOf(steps, detail, () => ({ counts, countedFor: undefined }));
  }

  #count(steps: Steps, span: TraceSpan): void {
    if (steps.countedFor === span) return;
    steps.countedFor = span;
    entryOf(steps.counts, this.#bucketOf(span), newCount).count++;
  }

  #requestsOf(subject: number, name: string): Buckets<Tally> {
    return entryOf(
      this.#timings,
      this.#catalog.seriesOrOther({ subject, family: "requests", name, detail: "" }),
      () => new Map(),
    );
  }

  /** A subject's calls to itself belong to no series. */
  #callsOf(subject: number, callee: number, name: string): Buckets<Tally> {
    if (subject === callee) return new Map();
    const detail = this.#catalog.subjects.get(callee).subject;
    return entryOf(
      this.#timings,
      this.#catalog.seriesOrOther({ subject, family: "calls", name, detail, callee }),
      () => new Map(),
    );
  }

  #tallyAt(buckets: Buckets<Tally>, span: TraceSpan): Tally {
    return entryOf(buckets, this.#bucketOf(span), newTally);
  }

  #bucketOf({ end }: TraceSpan): number {
    return (Math.floor(end / this.#bucketMs) - this.#firstBucket) | 0;
  }

  #startOf(bucket: number): number {
    return (this.#firstBucket + bucket) * this.#bucketMs;
  }

  #isInside({ end }: TraceSpan): boolean {
    return end >= this.#window.from && end < this.#window.to;
  }
}

function newCount(): { count: number } {
  return { count: 0 };
}

function newTally(): Tally {
  return new Tally();
}
