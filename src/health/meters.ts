import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { SECOND } from "../core/time.ts";
import type { OtlpSignal } from "../telemetry/records.ts";
import type { Task } from "./watchdog.ts";

const REQUEST_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10];
const STEP_SECONDS = [0.01, 0.1, 1, 10, 60, 300];

/** What this process counts as it happens. No label takes its value from outside. */
export class Meters {
  readonly registry = new Registry();
  readonly #requests = new Histogram({
    ...this.#named("http_request_duration_seconds", "Time to answer, less streams and waits for a verdict"),
    labelNames: ["area", "status"],
    buckets: REQUEST_SECONDS,
  });
  readonly #steps = new Histogram({
    ...this.#named("step_duration_seconds", "Time that a step of an incident took"),
    labelNames: ["step"],
    buckets: STEP_SECONDS,
  });
  readonly #failures = this.#counter("work_failures_total", "Steps and rounds of loops that failed", "kind", "name");
  readonly #turns = new Gauge({
    ...this.#named("loop_last_success_timestamp_seconds", "When a loop last ended a round well in this process"),
    labelNames: ["name"],
  });
  readonly #batches = this.#counter("ingest_batches_total", "OTLP batches offered to the store", "signal", "outcome");
  readonly #bytes = this.#counter("ingest_bytes_total", "Bytes of stored batches, as they arrived", "signal");
  readonly #rejected = this.#counter("ingest_rejected_records_total", "Records left out of stored batches", "signal");
  readonly #decisions = this.#counter("guard_decisions_total", "Answers to agents' calls", "decision");
  readonly #beats = this.#counter("heartbeats_total", "Heartbeats that were accepted");

  answered(area: "otlp" | "guard" | "api", status: number, ms: number): void {
    this.#requests.observe({ area, status: `${Math.floor(status / 100)}xx` }, ms / SECOND);
  }

  worked({ kind, name }: Task, ms: number, isOk: boolean): void {
    if (kind === "step") this.#steps.observe({ step: name }, ms / SECOND);
    else if (isOk) this.#turns.setToCurrentTime({ name });
    if (!isOk) this.#failures.inc({ kind, name });
  }

  ingested(signal: OtlpSignal | undefined, bytes: number, rejected: number): void {
    this.#batches.inc({ signal, outcome: "stored" });
    this.#bytes.inc({ signal }, bytes);
    this.#rejected.inc({ signal }, rejected);
  }

  notIngested(signal: OtlpSignal | undefined): void {
    this.#batches.inc({ signal, outcome: "refused" });
  }

  ruled(decision: "allow" | "hold" | "deny"): void {
    this.#decisions.inc({ decision });
  }

  beat(): void {
    this.#beats.inc();
  }

  #named(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `nightdesk_${name}`, help, registers: [this.registry] };
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ ...this.#named(name, help), labelNames });
  }
}
