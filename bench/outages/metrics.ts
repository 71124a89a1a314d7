import { SECOND } from "../../src/core/time.ts";
import { type HistogramKind, Meter, type Temporality } from "./meter.ts";
import type { Item } from "./otlp.ts";
import { type Instance, MEMORY_LIMIT, type Outcome, POOL_SIZE, type RunningService, type Tally } from "./process.ts";
import { callsOf } from "./system.ts";

export interface MetricOptions {
  readonly style: "otel" | "prometheus" | "terse";
  readonly intervalMs: number;
  readonly temporality?: Temporality;
  readonly histograms?: HistogramKind;
}

const STATUSES = [200, 500] as const;

function durationsOf(outcomes: readonly Outcome[], status: (typeof STATUSES)[number]): number[] {
  return outcomes.filter(({ failed }) => failed === (status === 500)).map(({ ms }) => ms);
}

function writeOtel(meter: Meter, running: RunningService, tally: Tally): void {
  const peers = new Set(callsOf(running.service).map((call) => call.service));
  for (const status of STATUSES) {
    const error = status === 500 ? { "error.type": "500" } : undefined;
    const isRpc = running.service.kind === "grpc";
    const http = { "http.response.status_code": status, ...error };
    const rpc = { "rpc.response.status_code": error ? "INTERNAL" : "OK", ...error };
    const server = isRpc ? "rpc.server.call.duration" : "http.server.request.duration";
    meter.durations(server, "s", durationsOf(tally.served, status), isRpc ? rpc : http);
    for (const peer of peers) {
      const { name, attributes } =
        peer.kind === "database"
          ? { name: "db.client.operation.duration", attributes: error }
          : peer.kind === "grpc"
            ? { name: "rpc.client.call.duration", attributes: rpc }
            : { name: "http.client.request.duration", attributes: http };
      const durations = durationsOf(tally.called.get(peer) ?? [], status);
      meter.durations(name, "s", durations, { "server.address": peer.name, ...attributes });
    }
  }
  meter.counter("process.cpu.time", "s", tally.cpuSeconds, { "cpu.mode": "user" });
  meter.counter("process.disk.io", "By", Math.round(tally.diskBytes), { "disk.io.direction": "write" });
  meter.level("process.memory.usage", "By", running.memoryBytes);
  meter.level("db.client.connection.count", "{connection}", running.connections, {
    "db.client.connection.state": "used",
  });
  meter.level("db.client.connection.max", "{connection}", POOL_SIZE);
}

function writePrometheus(meter: Meter, running: RunningService, tally: Tally): void {
  for (const status of STATUSES) {
    const durations = durationsOf(tally.seenByCallers, status);
    const labels = { response_code: String(status) };
    meter.counter("istio_requests_total", "", durations.length, labels);
    meter.durations("istio_request_duration_milliseconds", "ms", durations, labels);
  }
  meter.counter("container_cpu_usage_seconds_total", "", tally.cpuSeconds);
  meter.counter("container_fs_writes_bytes_total", "", Math.round(tally.diskBytes));
  meter.counter("container_network_receive_packets_dropped_total", "", tally.droppedPackets);
  meter.gauge("container_memory_working_set_bytes", "", running.memoryBytes);
  meter.gauge("container_spec_memory_limit_bytes", "", MEMORY_LIMIT);
  meter.gauge("container_sockets", "", running.connections);
  meter.gauge("kube_pod_container_status_restarts_total", "", running.condition.restarts);
}

/** Unitless gauges for the whole service, as exported from a dashboard. */
function writeTerse(meter: Meter, running: RunningService, seconds: number): void {
  const tallies = running.instances.map(({ tally }) => tally);
  const outcomes = tallies.flatMap((tally) => tally.seenByCallers);
  const sorted = outcomes.map(({ ms }) => ms).sort((a, b) => a - b);
  meter.gauge("cpu", "", (100 * tallies.reduce((sum, tally) => sum + tally.cpuSeconds, 0)) / seconds);
  meter.gauge("diskio", "", tallies.reduce((sum, tally) => sum + tally.diskBytes, 0) / seconds);
  meter.gauge("mem", "", running.memoryBytes * tallies.length);
  meter.gauge("socket", "", running.connections * tallies.length);
  meter.gauge("workload", "", outcomes.length / seconds);
  meter.gauge("error", "", durationsOf(outcomes, 500).length / seconds);
  const latency = sorted[Math.floor(sorted.length * 0.9)];
  if (latency !== undefined) meter.gauge("latency-90", "", latency / SECOND);
}

/** Returns a function that reads a service's metrics for the interval that ends at `now`. */
export function createScraper(options: MetricOptions): (running: RunningService, now: number) => Item[] {
  const { style, intervalMs, temporality = "cumulative", histograms = "explicit" } = options;
  const meters = new WeakMap<Instance, Meter>();

  return (running, now) =>
    running.instances.slice(0, style === "terse" ? 1 : undefined).flatMap((instance) => {
      const start = temporality === "delta" ? Math.max(instance.startedAt, now - intervalMs) : instance.startedAt;
      const meter = meters.get(instance) ?? new Meter(start, temporality, histograms);
      meters.set(instance, meter);
      const metrics = meter.collect(now, () => {
        if (style === "terse") writeTerse(meter, running, Math.min(intervalMs, now - instance.startedAt) / SECOND);
        else (style === "otel" ? writeOtel : writePrometheus)(meter, running, instance.tally);
      });
      const resource = style === "terse" ? { "service.name": running.service.name } : instance.resource;
      return metrics.map((json) => ({ resource, json }));
    });
}
