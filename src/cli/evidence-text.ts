import { formatDuration, formatNumber } from "../core/format.ts";
import { describeSubject } from "../core/subject.ts";
import type { Evidence, Outcome } from "../investigate/evidence.ts";
import { pointsOf } from "../investigate/shift.ts";
import { formatValue, measureName, REQUEST_MEASURES, unitOf } from "../reports/display/lines.ts";
import { waterfall } from "../reports/display/waterfall.ts";
import type { Change, Edge, LogLine, Reading, Series, Span } from "../sources/source.ts";
import { ledgerTable } from "./agent-text.ts";
import { bold, cyan, dim, headedTable, oneLine, red, table, yellow } from "./output.ts";
import { localTime } from "./time-text.ts";

const BARS = "▁▂▃▄▅▆▇█";
const CHART_WIDTH = 40;

/** A query as a command that can be pasted into a shell. */
export function queryText({ id, read, input, outcome, queries = [] }: Evidence): string {
  const quoted = `'${JSON.stringify(input).replaceAll("'", "\\u0027")}'`;
  const command = dim(`nightdesk read ${read} ${quoted}`);
  return [`${bold(id)}  ${read}, ${outcome.kind}`, command, ...queries.map((query) => cyan(query))].join("\n");
}

export function evidenceText(evidence: Evidence): string {
  const { read, outcome, takenAt } = evidence;
  return `${queryText(evidence)}\n\n${outcomeText(read, outcome)}\n${dim(`Read at ${localTime(takenAt)}.`)}`;
}

const PRESENTERS: Readonly<Record<string, (reading: Reading<never>) => string>> = {
  series: ({ items, resolutionMs }) => items.map((series) => seriesText(series, resolutionMs)).join("\n"),
  spans: ({ items }: Reading<Span>) =>
    [...new Set(items.map(({ traceId }) => traceId))]
      .map((id) => `Trace ${id}\n${waterfallText(items.filter(({ traceId }) => traceId === id))}`)
      .join("\n"),
  logs: ({ items }: Reading<LogLine>) =>
    table(items.map((line) => [dim(localTime(line.time)), line.subject, line.body])),
  changes: ({ items }: Reading<Change>) => items.map(changeText).join("\n"),
  topology: ({ items }) => edgeTable(items),
  ledger: ({ items }) => ledgerTable(items),
};

export function outcomeText(read: string, outcome: Outcome<unknown>): string {
  if (outcome.kind === "failed" && outcome.erased) return outcome.reason;
  if (outcome.kind === "failed") return `${red("This query failed, so it proves nothing.")} ${oneLine(outcome.reason)}`;
  if (outcome.kind === "empty") return "The query ran and found nothing.";
  const reading = outcome.result as Reading<never>;
  return [
    PRESENTERS[read]?.(reading) ?? JSON.stringify(reading, null, 2),
    ...(reading.failures ?? []).map((failure) => yellow(oneLine(failure))),
    ...(reading.truncated ? [dim("There was more than the query's limit let through.")] : []),
  ].join("\n");
}

export function changeText({ time, kind, version, previousVersion, description, ...subject }: Change): string {
  const versions = [previousVersion, version].filter(Boolean).join(" → ");
  const parts = [dim(localTime(time)), describeSubject(subject), kind, versions, description];
  return parts.filter(Boolean).map(oneLine).join("  ");
}

export function edgeTable(edges: readonly Edge[]): string {
  const rows = edges.map(({ caller, callee, calls, errors }) => [
    ...[caller, callee].map(describeSubject),
    ...[calls, errors].map(formatNumber),
  ]);
  return headedTable(["CALLER", "CALLEE", "CALLS", "ERRORS"], rows);
}

function seriesText(series: Series, stepMs: number): string {
  const { family, times } = series;
  const measures = "errors" in series.values ? REQUEST_MEASURES : [family === "metrics" ? "value" : "count"];
  const [from = 0, last = 0] = [times[0], times.at(-1)];
  const width = Math.min(CHART_WIDTH, Math.round((last - from) / stepMs) + 1);
  const rows = measures.flatMap((measure) => {
    const points = pointsOf({ series, measure, stepMs });
    const [first, latest] = [points[0], points.at(-1)];
    if (!first || !latest) return [];
    // A column shows the highest of its steps, so that no spike is lost. One with no data stays blank.
    const columns = Array<number>(width).fill(-Infinity);
    for (const { time, value } of points) {
      const column = Math.floor(((time - from) * width) / (last + stepMs - from));
      columns[column] = Math.max(columns[column] ?? value, value);
    }
    const peak = Math.max(...columns);
    const bar = (value: number): string =>
      BARS[Math.round((Math.max(0, value) / (peak || 1)) * (BARS.length - 1))] ?? "";
    const shown = (value: number): string => formatValue(value, unitOf(measure, series));
    const chart = columns.map((value) => (value === -Infinity ? " " : bar(value))).join("");
    return [
      [`  ${measureName(measure)}`, chart, `${shown(first.value)} → ${shown(latest.value)}, peak ${shown(peak)}`],
    ];
  });
  const title = oneLine([describeSubject(series), series.name, series.detail].filter(Boolean).join(" · "));
  return `${title}  ${dim(`${localTime(from)} to ${localTime(last + stepMs)}`)}\n${table(rows)}`;
}

type Timed = Pick<Span, "spanId" | "name" | "start" | "durationMs" | "failed"> & Partial<Span>;

export function waterfallText(spans: readonly Timed[]): string {
  const rows = waterfall(spans as readonly Span[]).map(({ span, depth, offset, width }) => {
    const indent = Math.min(Math.floor(offset * CHART_WIDTH), CHART_WIDTH - 1);
    const bar = " ".repeat(indent) + "━".repeat(Math.max(1, Math.floor(width * CHART_WIDTH)));
    const name = "  ".repeat(depth + 1) + [span.subject, span.name].filter(Boolean).join(" ");
    return [
      name,
      formatDuration(span.durationMs),
      span.failed ? red(bar) : bar,
      span.failed ? span.error || "failed" : "",
    ];
  });
  return table(rows);
}
