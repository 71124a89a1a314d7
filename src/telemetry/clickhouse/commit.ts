import { hash, randomBytes } from "node:crypto";
import { floorTo } from "../../core/time.ts";
import type { RecordSink } from "../engine/admission.ts";
import type { LogRecord, MetricPoint, SpanRecord } from "../records.ts";
import type { Payload } from "../store.ts";
import { Rows } from "./rows.ts";

/** The rows of the payloads that are stored together. Repeats are stored again, and dropped when they are read. */
export class Commit implements RecordSink {
  readonly rows = { spans: new Rows(), logs: new Rows(), points: new Rows(), agent_spans: new Rows() };
  /** It begins with the time, which keeps recent batches together. */
  readonly batch: string;
  readonly agentKeys = new Set<string>();
  readonly #bucketMs: number;
  #payload: Payload | undefined;
  #lines: Map<LogRecord, number> | undefined;
  #digest = "";

  constructor(now: number, bucketMs: number) {
    this.batch = `${Math.floor(now)}-${randomBytes(8).toString("hex")}`;
    this.#bucketMs = bucketMs;
  }

  /** Names the payload whose records come next. A line's place is counted before any is rejected. */
  from(payload: Payload, logs: readonly LogRecord[]): void {
    this.#payload = payload;
    if (logs.length === 0) return;
    this.#digest = hash("sha256", payload.body);
    this.#lines = new Map(logs.map((log, line) => [log, line]));
  }

  span(span: SpanRecord, operation: number, version: number, endMicros: number, durationMicros: number): void {
    const time = Math.floor(endMicros / 1000);
    const rows = this.rows.spans.integer(floorTo(time, this.#bucketMs));
    rows
      .hex(span.traceId + span.spanId + span.parentId, 32)
      .integer(endMicros)
      .integer(durationMicros);
    rows.integer(operation).integer(version).byte(Number(span.failed)).text(span.error);
    if (span.agentAttributes) this.#agentSpan(span, time);
  }

  log(log: LogRecord, series: number): void {
    const rows = this.rows.logs.integer(floorTo(log.time, this.#bucketMs)).hex(this.#digest, 12);
    rows
      .integer(this.#lines?.get(log) ?? 0)
      .float(log.time)
      .integer(series);
    rows.byte(log.severity).text(log.body).text(log.traceId);
  }

  point(
    { time, cumulative, start, value, count = 0, distribution }: MetricPoint,
    series: number,
    stream: number,
  ): void {
    const rows = this.rows.points.integer(floorTo(time, this.#bucketMs)).integer(series).integer(stream);
    rows.float(time).byte(Number(cumulative)).float(start).float(value).float(count);
    rows.text(distribution?.bounds.join() ?? "").text(distribution?.counts.join() ?? "");
  }

  #agentSpan(span: SpanRecord, time: number): void {
    const key = span.traceId + span.spanId;
    if (this.agentKeys.has(key)) return;
    const whole = { ...span, authenticated: this.#payload?.authenticated, speaksFor: this.#payload?.speaksFor };
    const rows = this.rows.agent_spans.text(this.batch).integer(this.agentKeys.size);
    rows.integer(time).text(key).text(JSON.stringify(whole));
    this.agentKeys.add(key);
  }
}
