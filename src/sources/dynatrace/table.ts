import type { JsonObject } from "../../core/json.ts";
import type { Measures } from "./cells.ts";
import { assign, pipe } from "./dql.ts";
import type { Fetched } from "./history.ts";
import type { DqlPort } from "./port.ts";
import { listOf, numberOf } from "./records.ts";
import { MOST_RECORDS } from "./transport.ts";

/** An aggregation with a record for each group and bucket. `rows` has set `bucket`, in epoch milliseconds. */
export interface Table {
  readonly rows: string;
  readonly by: readonly string[];
  readonly measures: Readonly<Record<string, string>>;
  /** A field of which each group keeps one value. */
  readonly example?: string;
}

export interface Group {
  readonly record: JsonObject;
  readonly points: readonly { readonly time: number; readonly values: Measures }[];
}

export function statementOf({ rows, by, measures, example }: Table): string {
  const kept = example ? { ...measures, [example]: `takeAny(${example})` } : measures;
  return pipe(rows, `summarize {${assign(kept)}}, by: {${[...by, "bucket"].join(", ")}}`);
}

/** Grail limits the number of records, so each group's buckets travel together as one. */
export async function fetchTable(port: DqlPort, table: Table): Promise<Fetched<Group>> {
  const { by, measures, example } = table;
  const names = Object.keys(measures);
  const packed = {
    points: `collectArray(array(bucket, ${names.join(", ")}))`,
    total: "sum(count)",
    ...(example && { [example]: `takeAny(${example})` }),
  };
  const { records, truncated } = await port.run(
    pipe(statementOf(table), `summarize {${assign(packed)}}, by: {${by.join(", ")}}`, "sort total desc"),
  );
  const rows = records.map((record) => ({
    record,
    points: listOf(record.points).map((point) => {
      const [time, ...numbers] = listOf(point).map(numberOf);
      return { time: time ?? 0, values: Object.fromEntries(names.map((name, at) => [name, numbers[at] ?? null])) };
    }),
  }));
  return { rows, truncated, tooLong: truncated && records.length < MOST_RECORDS };
}
