export const NO_END = "0001-01-01T00:00:00Z";

/** One alert as Alertmanager sends it. */
export function alertOf(labels: Record<string, string>, startsAt: number, more: object = {}) {
  return {
    status: "firing",
    labels: { alertname: "HighErrorRate", severity: "critical", ...labels },
    annotations: { summary: "Too many requests fail" },
    startsAt: new Date(startsAt).toISOString(),
    endsAt: NO_END,
    generatorURL: "http://prometheus.test/graph",
    fingerprint: JSON.stringify(labels),
    ...more,
  };
}

export function messageOf(alerts: { status?: unknown }[], more: object = {}) {
  const status = alerts.some((alert) => alert?.status === "firing") ? "firing" : "resolved";
  return { version: "4", groupKey: "{}:{}", status, receiver: "nightdesk", truncatedAlerts: 0, alerts, ...more };
}
