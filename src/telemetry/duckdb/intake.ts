import { hash } from "node:crypto";
import { crc32 } from "node:zlib";
import { entryOf } from "../../core/maps.ts";
import { refOf } from "../../core/subject.ts";
import { HOUR, toInstant } from "../../core/time.ts";
import { logLevel, logTemplate } from "../log-template.ts";
import type { Stint } from "../presence.ts";
import type { Batch, LogRecord, MetricPoint, Rejected, Resource, SpanRecord } from "../records.ts";
import type { AgentSpan, Payload } from "../store.ts";
import { type Catalog, MAX_SERIES, MAX_SUBJECTS, OTHER } from "./catalog.ts";
import type { Database } from "./database.ts";
import { Receipts } from "./receipts.ts";
import { RECORD_TABLES } from "./schema.ts";

const MAX_CLOCK_SKEW = HOUR;
/** A span that began before its clock was set must not date its subject back by years. */
const LONGEST_SIGHTING = HOUR;
const MAX_CACHED = 250_000;

/** Turns a span's three ids into numbers much faster than `BigInt` parses them. */
const idBytes = Buffer.alloc(32);
const idView = new DataView(idBytes.buffer, idBytes.byteOffset, idBytes.length);

/** A resource, as far as one commit has seen it. */
interface Sender {
  readonly subject: number;
  /** By bucket: negative for agent spans. */
  readonly sightings: Map<number, Stint>;
  /** By the name, kind and peer of a span. */
  readonly operations: Map<string, Map<string, Map<string, number>>>;
  version?: number;
}

/** Turns decoded records into rows. It only appends: repeated spans and points are dropped when they are read. */
export class Intake {
  /** The number of the newest commit. */
  batch = 0;
  /** The position of the newest agent span. */
  position = 0;
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #receipts: Receipts;
  readonly #bucketMs: number;
  readonly #streams = new Map<string, readonly [series: number, stream: number]>();
  readonly #senders = new Map<string, Sender>();
  #lastResource: Resource | undefined;
  #lastSender: Sender | undefined;
  #latestAllowed = Infinity;
  #rejected = { count: 0, reason: "" };

  private constructor(database: Database, catalog: Catalog, receipts: Receipts, bucketMs: number) {
    this.#database = database;
    this.#catalog = catalog;
    this.#receipts = receipts;
    this.#bucketMs = bucketMs;
  }

  static async load(database: Database, catalog: Catalog, bucketMs: number): Promise<Intake> {
    const intake = new Intake(database, catalog, await Receipts.load(database), bucketMs);
    const from = database.get("markedThrough");
    const newer = RECORD_TABLES.map((table) => `SELECT batch FROM ${table} WHERE batch > $from`).join(" UNION ALL ");
    intake.batch = Math.max(from, await database.number(`SELECT max(batch) FROM (${newer})`, { from }));
    intake.position = Math.max(
      database.get("position"),
      await database.number("SELECT max(position) FROM agent_spans"),
    );
    return intake;
  }

  /** Everything that `work` adds is stored together. `now` is Infinity for a recording, which has no future. */
  commit<Result>(now: number, work: () => Promise<Result>): Promise<Result> {
    this.batch++;
    this.#latestAllowed = now + MAX_CLOCK_SKEW;
    return this.#database.transaction(async () => {
      const result = await work();
      this.#catalog.recordSightings([...this.#senders.values()].flatMap(({ sightings }) => [...sightings.values()]));
      this.#senders.clear();
      this.#lastResource = undefined;
      return result;
    });
  }

  async add({ spans, logs, points, rejected }: Batch, payload: Payload): Promise<Rejected> {
    const { body } = payload;
    this.#rejected = { ...rejected };
    for (const span of spans) {
      if (this.#addSpan(span) && span.agentAttributes) await this.#addAgentSpan(span, payload);
    }
    for (const point of points) this.#addPoint(point);
    const accepted = logs.flatMap((log) => {
      const sender = this.#accept(log.resource, log.time, log.time, false);
      return sender ? [{ log, subject: sender.subject }] : [];
    });
    // Log lines have no ids, so only the digest of their payload shows that they were sent before.
    const latest = logs.reduce((time, log) => Math.max(time, log.time), 0);
    if (accepted.length > 0 && (await this.#receipts.claim(hash("sha256", body, "base64").slice(0, 22), latest))) {
      for (const { log, subject } of accepted) this.#addLog(log, subject);
    }
    return this.#rejected;
  }

  /** To be called when the catalog has dropped entries. */
  forgetNumbers(): void {
    this.#streams.clear();
  }

  #addSpan(span: SpanRecord): boolean {
    const durationMicros = Math.round(span.durationMs * 1000);
    const endMicros = Math.round(span.start * 1000) + durationMicros;
    const end = endMicros / 1000;
    const sender = this.#accept(
      span.resource,
      Math.max(span.start, end - LONGEST_SIGHTING),
      end,
      span.agentAttributes !== undefined,
    );
    if (!sender) return false;
    const { versions } = this.#catalog;
    sender.version ??= versions.admit(span.resource.version) ?? versions.force(OTHER);
    const time = Math.floor(endMicros / 1000);
    idBytes.write(span.traceId + span.spanId + span.parentId, "hex");
    this.#database.append("spans", [
      this.batch,
      time,
      endMicros - time * 1000,
      durationMicros,
      idView.getBigUint64(0),
      idView.getBigUint64(8),
      idView.getBigUint64(16),
      span.parentId ? idView.getBigUint64(24) : 0n,
      this.#operationOf(sender, span),
      sender.version,
      span.failed ? span.error : null,
    ]);
    return true;
  }

  #operationOf({ subject, operations: known }: Sender, { name, kind, peer }: SpanRecord): number {
    const { operations } = this.#catalog;
    const byKind = entryOf(known, name, newMap<Map<string, number>>);
    return entryOf(
      entryOf(byKind, kind, newMap<number>),
      peer,
      () =>
        operations.admit({ subject, name, kind, peer }) ??
        operations.force({ subject, name: OTHER, kind, peer: peer && OTHER }),
    );
  }

  async #addAgentSpan(span: SpanRecord, { authenticated, speaksFor }: Payload): Promise<void> {
    const end = span.start + span.durationMs;
    if (!(await this.#receipts.claim(span.traceId + span.spanId, end))) return;
    const whole: AgentSpan = { ...span, position: ++this.position, authenticated, speaksFor };
    this.#database.append("agent_spans", [whole.position, end, JSON.stringify(whole)]);
  }

  #addLog({ time, severity, body, traceId }: LogRecord, subject: number): void {
    const series = this.#catalog.seriesOrOther({
      subject,
      family: "logs",
      name: logTemplate(body),
      detail: logLevel(severity),
    });
    this.#database.append("logs", [this.batch, time, series, severity, body, traceId]);
  }

  #addPoint(point: MetricPoint): void {
    const sender = this.#accept(point.resource, point.time, point.time, false);
    const ids = sender && this.#streamOf(sender.subject, point);
    if (!ids) return;
    const { time, cumulative, start, value, count = 0, distribution } = point;
    const [bounds, counts] = distribution ? [distribution.bounds.join(), distribution.counts.join()] : [null, null];
    this.#database.append("points", [
      this.batch,
      time,
      ids[0],
      ids[1],
      cumulative,
      start,
      value,
      count,
      bounds,
      counts,
    ]);
  }

  #streamOf(
    subject: number,
    { seriesKey, name, labels, kind, unit, resource }: MetricPoint,
  ): readonly [number, number] | undefined {
    const key = `${subject} ${kind} ${seriesKey}`;
    const known = this.#streams.get(key);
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
    if (this.#streams.size >= MAX_CACHED) this.#streams.clear();
    return entryOf(this.#streams, key, () => [series, crc32(seriesKey)]);
  }

  /** Notes that the resource was seen, or rejects its record. */
  #accept(resource: Resource, first: number, last: number, agent: boolean): Sender | undefined {
    if (last > this.#latestAllowed) {
      return this.#reject(`a record of ${resource.subject} is dated more than an hour ahead: check its clock`);
    }
    const prunedThrough = this.#database.get("prunedThrough");
    if (last < prunedThrough) {
      return this.#reject(
        `a record of ${resource.subject} is too old: those before ${toInstant(prunedThrough)} are no longer kept`,
      );
    }
    const sender = this.#senderOf(resource);
    if (!sender)
      return this.#reject(`there is no room for ${resource.subject}: ${MAX_SUBJECTS} subjects are already known`);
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
    if (resource === this.#lastResource) return this.#lastSender;
    const subject = this.#catalog.subjects.admit(refOf(resource));
    const key = JSON.stringify([subject, resource.version, resource.instance]);
    this.#lastResource = resource;
    this.#lastSender =
      subject === undefined
        ? undefined
        : entryOf(this.#senders, key, () => ({ subject, sightings: new Map(), operations: new Map() }));
    return this.#lastSender;
  }

  #reject(reason: string): undefined {
    this.#rejected.count++;
    this.#rejected.reason ||= reason;
  }
}

function newMap<Value>(): Map<string, Value> {
  return new Map();
}
