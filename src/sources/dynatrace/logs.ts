import type { Window } from "../../core/time.ts";
import { logLevel, logTemplate } from "../../telemetry/log-template.ts";
import { severityOfText } from "../../telemetry/otlp/log.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import type { Cell } from "./cells.ts";
import { assign, fetchFrom, IDENTITY, pipe, type Scope } from "./dql.ts";
import { subjectOf } from "./records.ts";
import type { Group, Table } from "./table.ts";

/** Lines fall together in Grail when they agree but for hex digits, and one example of each gives the template. */
export function logsTable(window: Window, scope: Scope, bucketMs: number): Table {
  const fields = {
    ...IDENTITY,
    bucket: `bin(unixMillisFromTimestamp(timestamp), ${bucketMs})`,
    shape: 'replacePattern(substring(content, to: 300), "[0-9a-fA-F]+", "")',
    line: "substring(content, to: 1000)",
  };
  return {
    rows: pipe(fetchFrom("logs", window, scope), `fieldsAdd ${assign(fields)}`),
    by: [...Object.keys(IDENTITY), "loglevel", "shape"],
    measures: { count: "count()" },
    example: "line",
  };
}

export function logCells({ record, points }: Group): Cell[] {
  const [name, detail] = [logTemplate(textOf(record.line)), logLevel(severityOfText(textOf(record.loglevel)))];
  const head = { ...subjectOf(record), family: "logs", name, detail } as const;
  return points.map((point) => ({ head, ...point }));
}
