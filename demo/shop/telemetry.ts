import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { type Attributes, type Meter, type SpanOptions, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import { type Logger, SeverityNumber } from "@opentelemetry/api-logs";
import { OTLPLogExporter } from "@opentelemetry/exporter-logs-otlp-proto";
import { OTLPMetricExporter } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { HttpInstrumentation } from "@opentelemetry/instrumentation-http";
import { UndiciInstrumentation } from "@opentelemetry/instrumentation-undici";
import { defaultResource, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchLogRecordProcessor, LoggerProvider } from "@opentelemetry/sdk-logs";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { messageOf } from "../../src/core/errors.ts";
import { SECOND } from "../../src/core/time.ts";
import type { Collector } from "./protocol.ts";

/** Spans leave well inside the lateness that the demo's detection allows. */
const SPAN_EXPORT_MS = 500;
const DRAIN_MS = 10 * SECOND;

/** One run of one version of a service. The SDK fixes a resource for good, so each run has its own providers. */
interface Instance {
  readonly tracer: Tracer;
  readonly logger: Logger;
  stop(): void;
}

/** The official OpenTelemetry SDK, set up for one service. It reports nothing until its first instance starts. */
export class Telemetry {
  readonly #service: string;
  readonly #collector: Collector;
  readonly #instrumentations: readonly [HttpInstrumentation, UndiciInstrumentation];
  #instance?: Instance;

  constructor(service: string, collector: Collector, isTraced: (request: IncomingMessage) => boolean) {
    this.#service = service;
    this.#collector = collector;
    new NodeTracerProvider().register(); // For its context manager and propagators.
    this.#instrumentations = [
      new HttpInstrumentation({
        disableOutgoingRequestInstrumentation: true,
        ignoreIncomingRequestHook: (request) => !isTraced(request),
        requestHook: (span, request) => {
          const route = (request as IncomingMessage).url?.split("?")[0] ?? "";
          span.setAttribute("http.route", route).updateName(`${request.method} ${route}`);
        },
      }),
      new UndiciInstrumentation(),
    ];
    createRequire(import.meta.url)("http"); // The instrumentation patches on `require`, which `import` never calls.
  }

  /** Reports as a new instance from now on. Returns its meter, for the service's own instruments. */
  startInstance(version: string): Meter {
    const resource = defaultResource().merge(
      resourceFromAttributes({
        "service.name": this.#service,
        "service.version": version,
        "service.instance.id": randomUUID(),
        "deployment.environment.name": "demo",
      }),
    );
    const to = (signal: string): { url: string; headers: Record<string, string> } => ({
      url: `${this.#collector.url}/v1/${signal}`,
      headers: { authorization: `Bearer ${this.#collector.token}` },
    });
    const spans = new BatchSpanProcessor(new OTLPTraceExporter(to("traces")), { scheduledDelayMillis: SPAN_EXPORT_MS });
    const lines = new BatchLogRecordProcessor({ exporter: new OTLPLogExporter(to("logs")) });
    const reader = new PeriodicExportingMetricReader({
      exporter: new OTLPMetricExporter(to("metrics")),
      exportIntervalMillis: SECOND,
    });
    const traces = new NodeTracerProvider({ resource, spanProcessors: [spans] });
    const logs = new LoggerProvider({ resource, processors: [lines] });
    const metrics = new MeterProvider({ resource, readers: [reader] });
    for (const instrumentation of this.#instrumentations) {
      instrumentation.setTracerProvider(traces);
      instrumentation.setMeterProvider(metrics);
    }
    this.#instance?.stop();
    this.#instance = {
      tracer: traces.getTracer(this.#service),
      logger: logs.getLogger(this.#service),
      stop: () => {
        void Promise.allSettled([metrics.shutdown(), logs.shutdown()]);
        // Requests under way still end their spans on the old instance.
        setTimeout(() => Promise.allSettled([traces.shutdown()]), DRAIN_MS);
      },
    };
    this.info(`Started ${this.#service} ${version}`);
    const meter = metrics.getMeter(this.#service);
    observeProcess(meter);
    return meter;
  }

  inSpan<Result>(name: string, options: SpanOptions, run: () => Promise<Result>): Promise<Result> {
    if (!this.#instance) return run();
    return this.#instance.tracer.startActiveSpan(name, options, (span) => run().finally(() => span.end()));
  }

  info(body: string): void {
    this.#log("INFO", body);
  }

  /** Logs what went wrong, and fails the active span with it. */
  error(what: string, error: unknown): void {
    this.#log("ERROR", `${what}: ${messageOf(error)}`, this.fail(error));
  }

  /** Fails the active span. */
  fail(error: unknown): Attributes {
    const message = messageOf(error);
    const type = error instanceof Error ? error.name : "Error";
    const attributes = { "exception.type": type, "exception.message": message };
    trace.getActiveSpan()?.addEvent("exception", attributes).setStatus({ code: SpanStatusCode.ERROR, message });
    return attributes;
  }

  #log(severityText: "INFO" | "ERROR", body: string, attributes?: Attributes): void {
    this.#instance?.logger.emit({ severityText, severityNumber: SeverityNumber[severityText], body, attributes });
  }
}

function observeProcess(meter: Meter): void {
  let last = { at: performance.now(), usage: process.cpuUsage() };
  meter.createObservableGauge("process.cpu.utilization", { unit: "1" }).addCallback((result) => {
    const { user, system } = process.cpuUsage(last.usage);
    const elapsedMs = performance.now() - last.at;
    last = { at: performance.now(), usage: process.cpuUsage() };
    result.observe((user + system) / 1000 / elapsedMs / availableParallelism());
  });
  meter
    .createObservableUpDownCounter("process.memory.usage", { unit: "By" })
    .addCallback((result) => result.observe(process.memoryUsage.rss()));
}
