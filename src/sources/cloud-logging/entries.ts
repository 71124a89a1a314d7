import { z } from "zod";
import { toInstant, type Window } from "../../core/time.ts";

/** Cloud Logging's entries, and its query language. */

/** The resource labels that name a workload: of Cloud Run, its jobs, Cloud Functions, App Engine and GKE. */
const NAME_LABELS = ["service_name", "job_name", "function_name", "module_id", "container_name"];

/** OpenTelemetry's number for each severity. A line that states none counts as information. */
const SEVERITIES: Readonly<Record<string, number>> = {
  DEBUG: 5,
  INFO: 9,
  NOTICE: 10,
  WARNING: 13,
  ERROR: 17,
  CRITICAL: 21,
  ALERT: 22,
  EMERGENCY: 23,
};
const UNSTATED = 9;

const labels = z.record(z.string(), z.string()).catch({});
const text = z.string().optional().catch(undefined);
const fields = z.record(z.string(), z.unknown()).optional().catch(undefined);

const entrySchema = z
  .object({
    timestamp: z.string(),
    severity: text,
    trace: text,
    resource: z.object({ labels }).catch({ labels: {} }),
    textPayload: text,
    jsonPayload: fields,
    protoPayload: fields,
    httpRequest: fields,
  })
  .transform(
    ({ timestamp, severity = "", trace = "", resource, textPayload, jsonPayload, protoPayload, httpRequest }) => {
      const payload = jsonPayload ?? protoPayload;
      const message = [payload?.message, payload?.msg].find((one): one is string => typeof one === "string");
      const request = [httpRequest?.requestMethod, httpRequest?.requestUrl, httpRequest?.status]
        .filter(Boolean)
        .join(" ");
      return {
        time: Date.parse(timestamp),
        severity: SEVERITIES[severity] ?? UNSTATED,
        traceId: /[0-9a-f]{32}$/.exec(trace)?.[0] ?? "",
        body: textPayload ?? message ?? (payload ? JSON.stringify(payload) : request),
        name: NAME_LABELS.map((label) => resource.labels[label]).find(Boolean),
        namespace: resource.labels.namespace_name ?? "",
      };
    },
  );

export type Entry = z.output<typeof entrySchema>;

export const pageSchema = z.object({ entries: z.array(entrySchema).default([]), nextPageToken: z.string().optional() });

export interface Search extends Window {
  readonly names?: readonly string[];
  readonly contains?: string;
  readonly minSeverity?: number;
}

function quote(value: string): string {
  return `"${value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\r", "\\r")}"`;
}

export function filterOf({ from, to, names, contains, minSeverity = 0 }: Search, own?: string): string {
  const least = Object.keys(SEVERITIES).find((name) => (SEVERITIES[name] ?? 0) >= minSeverity) ?? "EMERGENCY";
  const named = names && `(${names.map(quote).join(" OR ")})`;
  return [
    `timestamp>=${quote(toInstant(from))}`,
    `timestamp<${quote(toInstant(to))}`,
    minSeverity > UNSTATED && `severity>=${least}`,
    named && `(${NAME_LABELS.map((label) => `resource.labels.${label}=${named}`).join(" OR ")})`,
    contains && quote(contains),
    // The line break ends any comment in it.
    own && `(${own}\n)`,
  ]
    .filter(Boolean)
    .join(" AND ");
}
