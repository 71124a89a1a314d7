import { expect, test } from "vitest";
import { type MetricIdentity, metricRole } from "./metric-role.ts";

test.for<[string, Partial<MetricIdentity>, string]>([
  ["container_cpu_usage_seconds_total", { kind: "counter" }, "resource cpu up"],
  ["CPUUtilization", { unit: "Percent" }, "resource cpu up 100"],
  ["k8s.container.memory_limit_utilization", { unit: "1" }, "resource memory up 1"],
  ["FreeableMemory", {}, "resource memory down"],
  ["db.client.connection.count", { detail: "db.client.connection.state=idle" }, "resource pool down"],
  ["kube_pod_container_status_restarts_total", {}, "resource restarts up"],
  ["system.cpu.utilization", { unit: "1" }, "host cpu up 1"],
  ["container_spec_memory_limit_bytes", {}, "unknown unknown either"],
  ["istio_request_bytes", { kind: "histogram" }, "unknown unknown either"],
  ["TargetResponseTime", {}, "symptom latency up"],
  ["istio_bytes_p99", {}, "unknown unknown either"],
  ["netio", {}, "resource network up"],
  ["latency90", {}, "symptom latency up"],
  ["lat_90", {}, "symptom latency up"],
  ["http.client.request.duration", { kind: "histogram", unit: "s" }, "symptom call-latency up"],
  ["HTTPCode_Target_5XX_Count", {}, "symptom errors up"],
  ["istio_requests_total", { kind: "counter", detail: "response_code=503" }, "symptom errors up"],
  ["istio_requests_total", { kind: "counter", detail: "response_code=200" }, "symptom traffic either"],
  ["http_request_duration_seconds_count", { kind: "counter" }, "symptom traffic either"],
])("%s %o is %s", ([name, identity, expected]) => {
  const { kind, aspect, bad, ceiling } = metricRole({ name, unit: "", kind: "level", detail: "", ...identity });
  expect([kind, aspect, bad, ceiling].join(" ").trim()).toBe(expected);
});
