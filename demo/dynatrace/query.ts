import { firstOfEach, groupBy } from "../../src/core/lists.ts";
import { ceilTo, floorTo, HOUR, MINUTE, type Window } from "../../src/core/time.ts";
import {
  type Columns,
  checkOptions,
  compile,
  compileAggregation,
  compileFields,
  nameOf,
  spread,
  unknown,
} from "./expressions.ts";
import { AGGREGATIONS } from "./functions.ts";
import type { Grail, Point } from "./grail.ts";
import { type Argument, type Command, parse } from "./parse.ts";
import { compare, DqlError, duration, keyOf, type Row, timestamp, type Value } from "./values.ts";

interface Relation {
  readonly rows: readonly Row[];
  readonly columns: Columns;
}

export interface Outcome {
  readonly rows: readonly Row[];
  readonly scannedBytes: number;
  readonly scanLimitReached: boolean;
}

const METRIC_CATALOGUE = "/dt/platform/metrics.metadata";

/** Evaluates a statement over what the stand-in was sent. `permit` throws for a scope that the caller lacks. */
export function runDql(statement: string, grail: Grail, permit: (scope: string) => void): Outcome {
  const cost = { scannedBytes: 0, scanLimitReached: false };

  function windowIn(args: readonly Argument[]): Window {
    const text = constant(args, "timeframe");
    if (text === undefined) return { from: grail.now() - 2 * HOUR, to: grail.now() };
    const [from = Number.NaN, to = Number.NaN] = String(text).split("/").map(Date.parse);
    if (!(from < to)) throw new DqlError("INVALID_TIMEFRAME", `The timeframe ${String(text)} is not valid.`);
    return { from, to };
  }

  function start({ name, args }: Command): Relation {
    if (name === "load" && constant(args) === METRIC_CATALOGUE) {
      permit("storage:files:read");
      return { rows: grail.catalogue(), columns: undefined };
    }
    if (name === "timeseries") {
      checkOptions(name, args, ["by", "interval", "timeframe"]);
      permit("storage:metrics:read");
      return timeseries(args, windowIn(args), grail);
    }
    if (name !== "fetch" || !args[0]) throw unknown(`\`${name}\` as a start`);
    checkOptions(name, args, ["timeframe", "scanLimitGBytes"]);
    const table = nameOf(args[0]);
    permit(`storage:${table === "dt.davis.problems" ? "events" : table}:read`);
    const limit = cost.scannedBytes + Number(constant(args, "scanLimitGBytes") ?? 500) * 1e9;
    const rows: Row[] = [];
    for (const { row, bytes } of grail.scan(table, windowIn(args))) {
      cost.scanLimitReached ||= cost.scannedBytes + bytes > limit;
      if (cost.scanLimitReached) break;
      cost.scannedBytes += bytes;
      rows.push(row);
    }
    return { rows, columns: undefined };
  }

  function run([first, ...rest]: readonly Command[]): Relation {
    return rest.reduce(
      (input, command): Relation => {
        const block = command.args[0]?.expression;
        if (command.name !== "append" || block?.kind !== "block") return step(input, command);
        return { rows: [...input.rows, ...run(block.commands).rows], columns: undefined };
      },
      start(first as Command),
    );
  }

  return { rows: run(parse(statement)).rows, ...cost };
}

function constant(args: readonly Argument[], option?: string): Value | undefined {
  const [given] = spread(args, option);
  return given && compile(given.expression, new Set())({});
}

function step({ rows, columns }: Relation, { name, args }: Command): Relation {
  checkOptions(name, args, name === "summarize" ? ["by"] : []);
  const main = spread(args);
  const evaluators = (): ((row: Row) => Value)[] => main.map(({ expression }) => compile(expression, columns));
  switch (name) {
    case "filter": {
      const [holds] = evaluators();
      return { rows: rows.filter((row) => holds?.(row) === true), columns };
    }
    case "fields":
      return { rows: rows.map(compileFields(main, columns)), columns: new Set(main.map(nameOf)) };
    case "fieldsAdd": {
      const added = compileFields(main, columns);
      const copies = rows.map((row) => Object.assign(Object.create(null), row, added(row)));
      return { rows: copies, columns: columns && new Set([...columns, ...main.map(nameOf)]) };
    }
    case "expand": {
      const [field = ""] = main.map(nameOf);
      const [list] = evaluators();
      const expanded = rows.flatMap((row) => [list?.(row) ?? []].flat().map((one) => ({ ...row, [field]: one })));
      return { rows: expanded, columns };
    }
    case "dedup": {
      const keys = evaluators();
      return { rows: firstOfEach(rows, (row) => keyOf(keys.map((key) => key(row)))), columns };
    }
    case "sort": {
      const keys = evaluators();
      const order = (a: Row, b: Row): number =>
        keys.reduce((found, key, at) => found || (main[at]?.descending ? -1 : 1) * (compare(key(a), key(b)) ?? 0), 0);
      return { rows: rows.toSorted(order), columns };
    }
    case "limit":
      return { rows: rows.slice(0, Number(constant(args))), columns };
    case "summarize": {
      const by = spread(args, "by");
      const aggregations = main.map((one) => [nameOf(one), compileAggregation(one.expression, columns)] as const);
      const summaries = groupsOf(rows, compileFields(by, columns)).map(([key, members]) => ({
        ...key,
        ...Object.fromEntries(aggregations.map(([field, aggregate]) => [field, aggregate(members)])),
      }));
      return { rows: summaries, columns: new Set([...by, ...main].map(nameOf)) };
    }
    default:
      throw unknown(`the command ${name}`);
  }
}

function groupsOf<Item>(items: readonly Item[], keyFor: (item: Item) => Row): [Row, Item[]][] {
  const groups = groupBy(items, (item) => keyOf(Object.values(keyFor(item)) as Value[]));
  return [...groups.values()].map((members) => [keyFor(members[0] as Item), members]);
}

/** Grail keeps metrics by the minute, whatever finer interval is asked for. */
function timeseries(args: readonly Argument[], asked: Window, grail: Grail): Relation {
  const [from, to] = [floorTo(asked.from, MINUTE), ceilTo(asked.to, MINUTE)];
  const [by, main] = [spread(args, "by"), spread(args)];
  const measures = main.map((one) => {
    const { expression: call } = one;
    if (call.kind !== "call" || !call.args[0] || !/^(avg|sum)$/.test(call.name)) throw unknown("this aggregation");
    checkOptions(call.name, call.args, ["rollup"]);
    const counted = spread(call.args, "rollup").map(nameOf).includes("total");
    const add = (points: Point[], part: "sum" | "count"): number =>
      Number(AGGREGATIONS.sum?.(points.map((point) => point[part])));
    const over = (points: Point[]): number =>
      add(points, counted ? "count" : "sum") / (call.name === "avg" ? add(points, "count") : 1);
    return { name: nameOf(one), key: nameOf(call.args[0]), over };
  });
  const keys = new Set(measures.map(({ key }) => key));
  const dimensions = compileFields(by, undefined);
  const points = grail.points({ from, to }).filter(({ key }) => keys.has(key));
  const rows = groupsOf(points, ({ row }) => dimensions(row)).map(([group, members]): Row => {
    const slots = groupBy(members, ({ key, time }) => key + floorTo(time, MINUTE));
    const columns = measures.map(({ name, key, over }) => [
      name,
      Array.from({ length: (to - from) / MINUTE }, (_, minute) => {
        const slot = slots.get(key + (from + minute * MINUTE));
        return slot ? over(slot) : null;
      }),
    ]);
    const frame = { timeframe: { start: timestamp(from), end: timestamp(to) }, interval: duration(MINUTE) };
    return { ...frame, ...group, ...Object.fromEntries(columns) };
  });
  return { rows, columns: new Set(["timeframe", "interval", ...[...by, ...main].map(nameOf)]) };
}
