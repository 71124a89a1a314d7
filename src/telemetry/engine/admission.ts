import { crc32 } from "node:zlib";
import { entryOf } from "../../core/maps.ts";
import { refOf } from "../../core/subject.ts";
import { HOUR, toInstant } from "../../core/time.ts";
import { logLevel, logTemplate } from "../log-template.ts";
import type { Stint } from "../presence.ts";
import type { Batch, LogRecord, MetricPoint, Rejected, Resource, SpanKind, SpanRecord } from "../records.ts";
import type { Payload } from "../store.ts";
import { type Catalog, MAX_SERIES, MAX_SUBJECTS, OTHER } from "./catalog.ts";

const MAX_CLOCK_SKEW = HOUR;
/** A span that began before its clock was set must not date its subject back by years. */
const LONGEST_SIGHTING = HOUR;
const MAX_CACHED_CHARACTERS = 50e6;

/** Where a store takes the records that were admitted, with the numbers of their names. */
export interface RecordSink {
  span(span: SpanRecord, operation: number, version: number, endMicros: number, durationMicros: number): void;
  log(log: LogRecord, series: number): void;
  point(point: MetricPoint, series: number, stream: number): void;
}

type Kinds = { kind: SpanKind; id: number }[];

/** A resource, as far as one commit has seen it. */
interface Sender {
  readonly subject: number;
  /** By bucket: negative for agent spans. */
  readonly sightings: Map<number, Stint>;
  /** By the name and peer of a span. */
  readonly operations: Map<string, Map<string, Kinds>>;
  /** By the template and level of a log line. */
  readonly templates: Map<string, Map<string, number>>;
  version?: number;
}

/** Decides which decoded records are kept, holds them to the caps, and notes who was seen. */
export class Admission {
  readonly #catalog: Catalog;
  readonly #sink: RecordSink;
  readonly #bucketMs: number;
  readonly #streams = new Map<string, readonly [series: number, stream: number]>();
  readonly #senders = new Map<string, Sender>();
  readonly #byResource = new Map<Resource, Sender>();
  #authenticated = false;
  #cachedCharacters = 0;
  #earliestAllowed = 0;
  #latestAllowed = Infinity;
  #rejected = { count: 0, reason: "" };

  constructor(catalog: Catalog, sink: RecordSink, bucketMs: number) {
    this.#catalog = catalog;
    this.#sink = sink;
    this.#bucketMs = bucketMs;
  }

  /** Starts a commit. `now` is Infinity for a recording, which has no future. */
  begin(now: number, keptFrom: number): void {
    this.#earliestAllowed = keptFrom;
    this.#latestAllowed = now + MAX_CLOCK_SKEW;
    this.#senders.clear();
    this.#byResource.clear();
  }

  add({ spans, logs, points, rejected }: Batch, { authenticated, speaksFor }: Payload): Rejected {
    this.#authenticated = authenticated;
    this.#rejected = { ...rejected };
    for (const span of spans) this.#addSpan(span);
    for (const point of points) this.#addPoint(point);
    for (const log of logs) this.#addLog(log);
    if (!speaksFor) return this.#rejected;
    const resources = new Set([spans, points, logs].flatMap((records) => records.map(({ resource }) => resource)));
    return { ...this.#rejected, named: [...resources].map(refOf) };
  }

  /** Who was seen since `begin`. */
  sightings(): Stint[] {
    return [...this.#senders.values()].flatMap(({ sightings }) => [...sightings.values()]);
  }

  /** To be called when the catalog has dropped entries. */
  forgetNumbers(): void {
    this.#streams.clear();
    this.#cachedCharacters = 0;
  }

  #addSpan(span: SpanRecord): void {
    const durationMicros = Math.round(span.durationMs * 1000);
    const endMicros = Math.round(span.start * 1000) + durationMicros;
    const end = endMicros / 1000;
    const sender = this.#accept(
      span.resource,
      Math.max(span.start, end - LONGEST_SIGHTING),
      end,
      span.agentAttributes !== undefined,
    );
    if (!sender) return;
    const { versions } = this.#catalog;
    sender.version ??= versions.admit(span.resource.version) ?? versions.force(OTHER);
    this.#sink.span(span, this.#operationOf(sender, span), sender.version, endMicros, durationMicros);
  }

  #operationOf({ subject, operations: known }: Sender, { name, kind, peer }: SpanRecord): number {
    const { operations } = this.#catalog;
    const kinds = entryOf(entryOf(known, name, newMap<Kinds>), peer, newKinds);
    for (const one of kinds) if (one.kind === kind) return one.id;
    const id =
      operations.admit({ subject, name, kind, peer }) ??
      operations.force({ subject, name: OTHER, kind, peer: peer && OTHER });
    kinds.push({ kind, id });
    return id;
  }

  #addLog(log: LogRecord): void {
    const sender = this.#accept(log.resource, log.time, log.time, false);
    if (!sender) return;
    const { subject, templates } = sender;
    const [name, detail] = [logTemplate(log.body), logLevel(log.severity)];
    const series = entryOf(entryOf(templates, name, newMap<number>), detail, () =>
      this.#catalog.seriesOrOther({ subject, family: "logs", name, detail }),
    );
    this.#sink.log(log, series);
  }

  #addPoint(point: MetricPoint): void {
    const sender = this.#accept(point.resource, point.time, point.time, false);
    const ids = sender && this.#streamOf(sender.subject, point);
    if (ids) this.#sink.point(point, ids[0], ids[1]);
  }

  #streamOf(
    subject: number,
    { seriesKey, name, labels, kind, unit, resource }: MetricPoint,
  ): readonly [number, number] | undefined {
    const known = this.#streams.get(seriesKey);
    if (known) return known;
    const detail = Object.keys(labels)
      .sort()
      .map((label) => `${label}=${labels[label]}`)
      .join();
    const series = this.#catalog.series.admit({ subject, family: "metrics", name, detail, kind, unit });
    if (series === undefined) {
      return this.#reject(
        `too many metric series (${MAX_SERIES.metrics} at most for ${resource.subject}): drop the labels of ${name} that take many values`,
      );
    }
    this.#cachedCharacters += seriesKey.length;
    if (this.#cachedCharacters > MAX_CACHED_CHARACTERS) this.forgetNumbers();
    return entryOf(this.#streams, seriesKey, () => [series, crc32(seriesKey)]);
  }

  /** Notes that the resource was seen, or rejects its record. */
  #accept(resource: Resource, first: number, last: number, agent: boolean): Sender | undefined {
    if (last > this.#latestAllowed) {
      return this.#reject(`a record of ${resource.subject} is dated more than an hour ahead: check its clock`);
    }
    if (last < this.#earliestAllowed) {
      return this.#reject(
        `a record of ${resource.subject} is too old: those before ${toInstant(this.#earliestAllowed)} are no longer kept`,
      );
    }
    const sender = this.#senderOf(resource);
    if (!sender) {
      const limit = this.#authenticated
        ? `${MAX_SUBJECTS} subjects`
        : `${MAX_SUBJECTS / 2} subjects without an ingest token`;
      return this.#reject(`there is no room for ${resource.subject}: the limit is ${limit}`);
    }
    const key = Math.floor(last / this.#bucketMs) * (agent ? -1 : 1);
    const seen = sender.sightings.get(key);
    if (seen) {
      seen.first = Math.min(seen.first, first);
      seen.last = Math.max(seen.last, last);
    } else {
      const { version, instance } = resource;
      sender.sightings.set(key, {
        subject: sender.subject,
        kind: agent ? "agent" : "service",
        version,
        instance,
        first,
        last,
      });
    }
    return sender;
  }

  #senderOf(resource: Resource): Sender | undefined {
    const known = this.#byResource.get(resource);
    if (known) return known;
    const subject = this.#catalog.admitSubject(refOf(resource), this.#authenticated);
    if (subject === undefined) return undefined;
    const key = JSON.stringify([subject, resource.version, resource.instance]);
    const sender = entryOf(this.#senders, key, () => ({
      subject,
      sightings: new Map(),
      operations: new Map(),
      templates: new Map(),
    }));
    this.#byResource.set(resource, sender);
    return sender;
  }

  #reject(reason: string): undefined {
    this.#rejected.count++;
    this.#rejected.reason ||= reason;
  }
}

function newMap<Value>(): Map<string, Value> {
  return new Map();
}

function newKinds(): Kinds {
  return [];
}
