import type { Metric, PrometheusSettings } from "./settings.ts";

const STATUS = ["code", "status", "status_code", "response_code", "http_status_code", "http_response_status_code"];
const REAL_CONTAINERS = 'container!="",container!="POD"';

function metric(name: string, kind: Metric["kind"], more: Partial<Metric> = {}): Metric {
  return { name, kind, unit: "", by: [], ...more };
}

/** What client libraries, OpenTelemetry, Micrometer, cAdvisor and kube-state-metrics call things. */
const COMMON: readonly Metric[] = [
  metric("http_requests_total", "counter", { by: STATUS }),
  metric("http_server_requests_total", "counter", { by: STATUS }),
  metric("grpc_server_handled_total", "counter", { by: ["grpc_code"] }),
  metric("http_request_duration_seconds", "histogram", { unit: "s", by: STATUS }),
  metric("http_server_request_duration_seconds", "histogram", { unit: "s", by: STATUS }),
  metric("http_server_duration_milliseconds", "histogram", { unit: "ms", by: STATUS }),
  metric("http_server_requests_seconds", "histogram", { unit: "s", by: STATUS }),
  metric("grpc_server_handling_seconds", "histogram", { unit: "s" }),
  metric("process_cpu_seconds_total", "counter", { unit: "s" }),
  metric("process_resident_memory_bytes", "level", { unit: "By" }),
  metric("process_open_fds", "level"),
  metric("hikaricp_connections_pending", "level"),
  metric("container_cpu_usage_seconds_total", "counter", { unit: "s", where: REAL_CONTAINERS }),
  metric("container_memory_working_set_bytes", "level", { unit: "By", where: REAL_CONTAINERS }),
  metric("kube_pod_container_status_restarts_total", "counter"),
  metric("up", "level"),
];

export function metricsOf({ metrics }: PrometheusSettings): Metric[] {
  return [...COMMON.filter(({ name }) => !metrics.some((own) => own.name === name)), ...metrics];
}

/** The name under which Prometheus holds a metric's series. */
export function storedName({ name, kind }: Metric): string {
  return kind === "histogram" ? `${name}_count` : name;
}
