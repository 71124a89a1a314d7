import type { MetricSeries } from "../source.ts";
import type { Metric } from "./settings.ts";

export type Measure = keyof MetricSeries["values"];

export interface Scope {
  /** The labels that tell subjects apart. */
  readonly naming: readonly string[];
  readonly matchers: readonly (string | undefined)[];
  readonly stepMs: number;
  readonly scrapeMs: number;
}

/** Matches exactly these values, whatever they hold. */
export function oneOf(label: string, values: readonly string[]): string {
  const alternatives = values.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return `${label}=~${JSON.stringify(alternatives.join("|"))}`;
}

export function selector(name: string, matchers: Scope["matchers"]): string {
  const given = matchers.filter(Boolean).map((matcher) => matcher?.trim().replace(/^\{(.*)\}$/s, "$1"));
  return given.length > 0 ? `${name}{${given.join(",")}}` : name;
}

/** The query for each measure of a metric. At the end of a step, each gives that step's value. */
export function queriesFor(metric: Metric, { naming, matchers, stepMs, scrapeMs }: Scope): [Measure, string][] {
  const range = (ms: number): string => `${Math.ceil(ms / 1000)}s`;
  // A rate needs two samples, with room for one that is late.
  const window = range(Math.max(stepMs + scrapeMs, 2.5 * scrapeMs));
  if (metric.query) return [["value", metric.query.trim().replaceAll("$window", window)]];
  const labels = [...new Set([...naming, ...metric.by])].join(", ");
  const of = (suffix = ""): string => selector(metric.name + suffix, [metric.where, ...matchers]);
  const rate = (suffix = ""): string => `rate(${of(suffix)}[${window}])`;
  const across = (operator: string, inner: string): string => `${operator} by (${labels}) (${inner})`;
  switch (metric.kind) {
    case "level": {
      const level = `avg_over_time(${of()}[${range(Math.max(stepMs, scrapeMs))}])`;
      return [
        ["value", across("avg", level)],
        ["max", across("max", level)],
      ];
    }
    case "counter":
      return [
        ["value", across("sum", rate())],
        ["max", across("max", rate())],
      ];
    case "histogram":
      return [
        ["value", `${across("sum", rate("_sum"))} / ${across("sum", rate("_count"))}`],
        ["count", `${across("sum", rate("_count"))} * ${stepMs / 1000}`],
        ["p95", `histogram_quantile(0.95, sum by (le, ${labels}) (${rate("_bucket")}))`],
      ];
  }
}
