export type Attributes = Readonly<Record<string, string | number>>;

/** A span, a log record or a metric, already in OTLP/JSON form. */
export interface Item {
  readonly resource: Attributes;
  readonly json: object;
}

const ENVELOPES = {
  traces: ["resourceSpans", "scopeSpans", "spans"],
  metrics: ["resourceMetrics", "scopeMetrics", "metrics"],
  logs: ["resourceLogs", "scopeLogs", "logRecords"],
} as const;

export type Signal = keyof typeof ENVELOPES;

export function nanos(epochMs: number): string {
  return `${Math.round(epochMs * 1000)}000`;
}

export function keyValues(attributes: Attributes): object[] {
  return Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === "string" ? { stringValue: value } : { intValue: String(value) },
  }));
}

/** One export request, as the Collector's file exporter writes it. */
export function exportLine(signal: Signal, items: readonly Item[]): string {
  const byResource = new Map<Attributes, object[]>();
  for (const { resource, json } of items) {
    const known = byResource.get(resource);
    if (known) known.push(json);
    else byResource.set(resource, [json]);
  }
  const [resources, scopes, records] = ENVELOPES[signal];
  return JSON.stringify({
    [resources]: [...byResource].map(([resource, list]) => ({
      resource: { attributes: keyValues(resource) },
      [scopes]: [{ scope: { name: "app" }, [records]: list }],
    })),
  });
}
