import type { Window } from "../../core/time.ts";
import { maskIds } from "../../telemetry/otlp/operation.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import type { Cell } from "./cells.ts";
import { assign, IDENTITY, pipe, type Scope } from "./dql.ts";
import { subjectOf } from "./records.ts";
import { SPAN_FIELDS } from "./span-fields.ts";
import type { Group, Table } from "./table.ts";
import { inBuckets, STARTED, spansAround } from "./traffic.ts";

const OWN = [...Object.keys(IDENTITY), "operation"];

/** Each span is filed twice, under its own id and under its parent's, which brings parents and children together. */
export function stepsTable(window: Window, scope: Scope, bucketMs: number): Table {
  const fields = { ...IDENTITY, operation: SPAN_FIELDS.operation, started: STARTED, isOwn: "array(true, false)" };
  const family = {
    own: `takeAny(if(isOwn, record(${OWN.join(", ")}, started)))`,
    child: 'collectDistinct(if(isOwn, "", else: operation))',
  };
  return {
    rows: pipe(
      spansAround(window, scope, bucketMs),
      `fieldsAdd ${assign(fields)}`,
      "expand isOwn",
      `summarize {${assign(family)}}, by: {trace.id, link = if(isOwn, span.id, else: span.parent_id)}`,
      inBuckets("own[started]", window, bucketMs),
      "expand child",
      `fieldsAdd ${OWN.map((name) => `${name} = own[${name}]`).join(", ")}`,
    ),
    by: [...OWN, "child"],
    measures: { count: "count()" },
  };
}

export function stepCells({ record, points }: Group): Cell[] {
  const [name, detail] = [maskIds(textOf(record.operation)), maskIds(textOf(record.child))];
  const head = { ...subjectOf(record), family: "steps", name, detail } as const;
  return points.map((point) => ({ head, ...point }));
}
