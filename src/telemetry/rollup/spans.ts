import { entryOf } from "../../core/maps.ts";
import type { SubjectRef } from "../../core/subject.ts";
import { floorTo, MINUTE, type Window } from "../../core/time.ts";
import { type Catalog, MAX_SUBJECTS, OTHER } from "../engine/catalog.ts";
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
  failed: boolean,
];

/** By the start of the bucket. */
type Buckets<Value> = Map<number, Value>;

/** What was found for one operation, so that a span costs no search of the catalog. */
interface Found {
  /** By the name of the child span, or "" for the span itself. */
  readonly steps: Map<string, Buckets<number>>;
  readonly calls: Map<Operation, Buckets<Tally>>;
  readonly loneCalls: Buckets<Tally>;
  requests?: Buckets<Tally>;
}

/** Rolls up the spans that ended in a window. */
export class SpanRollup implements TraceObserver {
  readonly #catalog: Catalog;
  readonly #window: Window;
  readonly #bucketMs: number;
  readonly #found = new Map<Operation, Found>();
  readonly #timings = new Map<number, Buckets<Tally>>();
  readonly #steps = new Map<number, Buckets<number>>();
  #trace = -1;
  #spans: TraceSpan[] = [];

  constructor(catalog: Catalog, window: Window, bucketMs: number) {
    this.#catalog = catalog;
    this.#window = window;
    this.#bucketMs = bucketMs;
  }

  /** Takes every span of the window's traces, one trace after another. */
  add([trace, id, parentId, operation, end, durationMs, failed]: TraceRow): void {
    if (trace !== this.#trace) {
      walkTrace(this.#spans, this);
      this.#spans = [];
      this.#trace = trace;
    }
    this.#spans.push({
      id,
      parentId,
      operation: this.#catalog.operations.get(operation),
      end,
      durationMs,
      failed,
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
    const { children } = span;
    this.#countStep(span, "");
    if (children.length === 0) return;
    for (const name of new Set(children.map((child) => child.operation.name))) if (name) this.#countStep(span, name);
  }

  request(span: TraceSpan, selfMs: number, ownError: boolean): void {
    if (!this.#isInside(span)) return;
    const found = this.#foundFor(span.operation);
    found.requests ??= this.#requestsOf(span.operation.subject, span.operation.name);
    this.#tallyAt(found.requests, span).add(span.durationMs, span.failed, ownError, selfMs);
  }

  call(caller: TraceSpan, callee: TraceSpan, timed: boolean): void {
    const from = caller.operation;
    const to = callee.operation;
    const buckets = entryOf(this.#foundFor(from).calls, to, () => {
      if (from.kind === "client" || from.kind === "producer") {
        this.#catalog.routes.admit({
          caller: from.subject,
          peer: from.peer,
          name: from.name,
          callee: to.subject,
          operation: to.name,
        });
      }
      return this.#callsOf(from.subject, to.subject, to.name);
    });
    const span = timed ? caller : callee;
    if (!this.#isInside(span)) return;
    const waited = timed && to.kind !== "consumer";
    const gapMs = waited ? Math.max(0, caller.durationMs - callee.durationMs) : undefined;
    this.#tallyAt(buckets, span).add(span.durationMs, span.failed || (waited && callee.failed), false, gapMs);
  }

  loneCall(client: TraceSpan): void {
    if (!this.#isInside(client)) return;
    this.#tallyAt(this.#foundFor(client.operation).loneCalls, client).add(
      client.durationMs,
      client.failed,
      false,
      undefined,
    );
  }

  /** Comes last, when every trace has taught what it can about who answers at which peer. */
  #settleLoneCalls(peers: Peers): Stint[] {
    const sightings: Stint[] = [];
    for (const [operation, { loneCalls }] of this.#found) {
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
        sightings.push({ subject, kind: "dependency", version: "", instance: "", first: bucket, last: bucket });
      }
    }
    return sightings;
  }

  #appendTo(append: AppendRollup): void {
    for (const [series, buckets] of this.#timings) {
      for (const [bucket, { errors, marked, durations, parts }] of buckets) {
        append("timings", [bucket, series, errors, marked, ...summarise(durations), ...summarise(parts)]);
      }
    }
    for (const [series, buckets] of this.#steps) {
      for (const [bucket, count] of buckets) append("step_counts", [bucket, series, count]);
    }
  }

  /** Half of the room is kept for subjects that send telemetry. */
  #dependency(ref: SubjectRef): number {
    const { subjects } = this.#catalog;
    const fits = subjects.find(ref) !== undefined || subjects.values.size < MAX_SUBJECTS / 2;
    return subjects.force(fits ? ref : { ...ref, subject: OTHER });
  }

  #countStep(span: TraceSpan, detail: string): void {
    const { subject, name } = span.operation;
    const buckets = entryOf(this.#foundFor(span.operation).steps, detail, () =>
      entryOf(this.#steps, this.#catalog.seriesOrOther({ subject, family: "steps", name, detail }), () => new Map()),
    );
    const bucket = floorTo(span.end, this.#bucketMs);
    buckets.set(bucket, (buckets.get(bucket) ?? 0) + 1);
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

  #foundFor(operation: Operation): Found {
    return entryOf(this.#found, operation, nothingFound);
  }

  #tallyAt(buckets: Buckets<Tally>, span: TraceSpan): Tally {
    return entryOf(buckets, floorTo(span.end, this.#bucketMs), newTally);
  }

  #isInside({ end }: TraceSpan): boolean {
    return end >= this.#window.from && end < this.#window.to;
  }
}

function nothingFound(): Found {
  return { steps: new Map(), calls: new Map(), loneCalls: new Map(), requests: undefined };
}

function newTally(): Tally {
  return new Tally();
}
