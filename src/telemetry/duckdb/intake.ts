import { hash } from "node:crypto";
import { Admission, type RecordSink } from "../engine/admission.ts";
import type { Batch, LogRecord, MetricPoint, Rejected, SpanRecord } from "../records.ts";
import { RECORD_TABLES } from "../rollup/tables.ts";
import type { AgentSpan, Payload } from "../store.ts";
import type { FileCatalog } from "./catalog.ts";
import type { Database } from "./database.ts";
import { Receipts } from "./receipts.ts";
import type { Cell, TableWriter } from "./table-writer.ts";

const NO_PARENT = "0".repeat(16);
/** Turns a span's three ids into numbers much faster than `BigInt` parses them. */
const idBytes = Buffer.alloc(32);
const idView = new DataView(idBytes.buffer, idBytes.byteOffset, idBytes.length);

/** Turns decoded records into rows. It only appends: repeated spans and points are dropped when they are read. */
export class Intake implements RecordSink {
  /** The number of the newest commit. */
  batch = 0;
  /** The position of the newest agent span. */
  position = 0;
  readonly admission: Admission;
  readonly #database: Database;
  readonly #catalog: FileCatalog;
  readonly #receipts: Receipts;
  readonly #spans: TableWriter;
  /** Those of the payload in hand, which are stored only if they are new. */
  #agentSpans: SpanRecord[] = [];
  #logs: Cell[][] = [];

  private constructor(database: Database, catalog: FileCatalog, receipts: Receipts, bucketMs: number) {
    this.#database = database;
    this.#catalog = catalog;
    this.#receipts = receipts;
    this.#spans = database.writerOf("spans");
    this.admission = new Admission(catalog, this, bucketMs);
  }

  static async load(database: Database, catalog: FileCatalog, bucketMs: number): Promise<Intake> {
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

  /** Everything that `work` adds is stored together. */
  async commit<Result>(now: number, work: () => Promise<Result>): Promise<Result> {
    await this.#receipts.trim();
    this.batch++;
    this.admission.begin(now, this.#database.get("prunedThrough"));
    return this.#database.commit(async () => {
      const result = await work();
      this.#catalog.recordSightings(this.admission.sightings());
      return result;
    });
  }

  async add(batch: Batch, payload: Payload): Promise<Rejected> {
    this.#agentSpans = [];
    this.#logs = [];
    const rejected = this.admission.add(batch, payload);
    for (const span of this.#agentSpans) await this.#addAgentSpan(span, payload);
    if (this.#logs.length === 0) return rejected;
    // Log lines have no ids, so only the digest of their payload shows that they were sent before.
    const latest = batch.logs.reduce((time, log) => Math.max(time, log.time), 0);
    if (await this.#receipts.claim(hash("sha256", payload.body, "base64").slice(0, 22), latest)) {
      for (const row of this.#logs) this.#database.append("logs", row);
    }
    return rejected;
  }

  span(span: SpanRecord, operation: number, version: number, endMicros: number, durationMicros: number): void {
    const time = Math.floor(endMicros / 1000);
    idBytes.write(span.traceId + span.spanId + (span.parentId || NO_PARENT), "hex");
    const row = this.#spans
      .double(this.batch)
      .double(time)
      .cell(endMicros - time * 1000)
      .double(durationMicros);
    row.id(idView, 0).id(idView, 8).id(idView, 16).id(idView, 24);
    row
      .cell(operation)
      .cell(version)
      .cell(span.failed ? span.error : null)
      .endRow();
    if (span.agentAttributes) this.#agentSpans.push(span);
  }

  log({ time, severity, body, traceId }: LogRecord, series: number): void {
    this.#logs.push([this.batch, time, series, severity, body, traceId]);
  }

  point(
    { time, cumulative, start, value, count = 0, distribution }: MetricPoint,
    series: number,
    stream: number,
  ): void {
    const [bounds, counts] = distribution ? [distribution.bounds.join(), distribution.counts.join()] : [null, null];
    this.#database.append("points", [
      this.batch,
      time,
      series,
      stream,
      cumulative,
      start,
      value,
      count,
      bounds,
      counts,
    ]);
  }

  async #addAgentSpan(span: SpanRecord, { authenticated, speaksFor }: Payload): Promise<void> {
    const end = span.start + span.durationMs;
    if (!(await this.#receipts.claim(span.traceId + span.spanId, end))) return;
    const whole: AgentSpan = { ...span, position: ++this.position, authenticated, speaksFor };
    this.#database.append("agent_spans", [whole.position, end, JSON.stringify(whole)]);
  }
}
