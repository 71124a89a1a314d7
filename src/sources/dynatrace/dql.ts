import { Refusal } from "../../core/errors.ts";
import type { SubjectRef } from "../../core/subject.ts";
import { toInstant, type Window } from "../../core/time.ts";
import type { DynatraceSettings } from "./settings.ts";

/** Writing DQL. Outside text enters a statement only through `quoted` or `field`. */

export type Scope = Pick<DynatraceSettings, "budget" | "filter">;

function enclosed(text: string, mark: '"' | "`"): string {
  if (/\p{Cc}/u.test(text)) throw new Refusal("invalid", "Dynatrace cannot be searched for a control character.");
  return mark + text.replaceAll("\\", "\\\\").replaceAll(mark, `\\${mark}`) + mark;
}

export function quoted(text: string): string {
  return enclosed(text, '"');
}

export function field(name: string): string {
  return /^[a-z_]\w*(\.[a-z_]\w*)+$/i.test(name) ? name : enclosed(name, "`");
}

export function among(expression: string, values: readonly string[]): string {
  return `in(${expression}, {${values.map(quoted).join(", ")}})`;
}

export function timeframe({ from, to }: Window): string {
  return `timeframe: "${toInstant(Math.floor(from))}/${toInstant(Math.ceil(to))}"`;
}

/** Every scan starts here, so none is unbounded in time or in bytes. */
export function fetchFrom(table: string, window: Window, { budget, filter }: Scope): string {
  const scan = `fetch ${table}, ${timeframe(window)}, scanLimitGBytes: ${Math.ceil(budget.query / 1e9)}`;
  return pipe(scan, (table === "spans" || table === "logs") && filter && `filter ${filter}`);
}

export function pipe(...commands: readonly (string | false | undefined)[]): string {
  return commands.filter(Boolean).join("\n| ");
}

export function assign(fields: Readonly<Record<string, string>>): string {
  return Object.entries(fields)
    .map(([name, expression]) => (name === expression ? name : `${name} = ${expression}`))
    .join(", ");
}

/** A record's subject, whether OpenTelemetry or OneAgent sent it. */
export const IDENTITY = {
  subject: 'coalesce(service.name, dt.service.name, k8s.workload.name, "unknown_service")',
  environment: 'coalesce(deployment.environment.name, deployment.environment, "")',
  namespace: 'coalesce(service.namespace, "")',
} as const;

export function isSubject({ subject, environment, namespace }: SubjectRef): string {
  return `subject == ${quoted(subject)} and environment == ${quoted(environment)} and namespace == ${quoted(namespace)}`;
}
