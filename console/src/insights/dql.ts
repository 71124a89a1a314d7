import { MINUTE } from "../../../src/core/time.ts";
import type { METRICS } from "../../../src/observe/records.ts";
import { pipe, quoted, timeframe } from "../../../src/sources/dynatrace/dql.ts";
import type { OwnTrace } from "../api/queries.ts";

/** The statements that find Nightdesk's own telemetry, once it is exported to Dynatrace. */

export function traceDql({ traceId, items }: OwnTrace): string {
  const from = Math.min(...items.map(({ start }) => start)) - MINUTE;
  const to = Math.max(...items.map(({ end }) => end)) + MINUTE;
  return pipe(
    `fetch spans, ${timeframe({ from, to })}`,
    `filter trace.id == toUid(${quoted(traceId)})`,
    "sort start_time asc",
  );
}

const AGENT_METRICS: readonly { title: string; metric: keyof typeof METRICS; sum?: false; by?: string }[] = [
  { title: "Calls", metric: "nightdesk.agent.actions", by: "outcome" },
  { title: "Failed calls", metric: "nightdesk.agent.errors", by: "tool.name" },
  { title: "Mean duration of a call", metric: "nightdesk.agent.duration", sum: false },
  { title: "Value", metric: "nightdesk.agent.value", by: "currency" },
  { title: "Model cost", metric: "nightdesk.agent.cost", by: "currency" },
];

/** One for each metric, since `timeseries` drops an agent that lacks any of those that it is given together. */
export function agentDql(over: string): { title: string; statement: string }[] {
  return AGENT_METRICS.map(({ title, metric, sum = true, by }) => {
    const dimensions = ["agent.name", "agent.environment", ...(by ? [by] : [])].join(", ");
    return {
      title,
      statement: `timeseries value = ${sum ? "sum" : "avg"}(${metric}), by: {${dimensions}}, from: now() - ${over}`,
    };
  });
}
