import { groupBy } from "../../src/core/lists.ts";
import type { Clock, Window } from "../../src/core/time.ts";
import { DqlError, keyOf, type Row } from "./values.ts";

export interface Stored {
  /** What a timeframe selects it by. */
  readonly time: number;
  readonly row: Row;
}

export interface Point extends Stored {
  readonly key: string;
  readonly kind: "gauge" | "count" | "histogram";
  readonly unit: string;
  readonly sum: number;
  readonly count: number;
}

type Kept<Item> = Item & { readonly readableAt: number; readonly bytes: number };

const TABLES = ["spans", "logs", "events", "dt.davis.problems"] as const;
/** The oldest go when a table holds more, so that a demo left running does not fill the memory. */
const MOST_RECORDS = 200_000;

/** The stand-in's tables, in memory. As in Dynatrace, what is taken in can be read only after a delay. */
export class Grail {
  readonly now: Clock;
  readonly #lagMs: number;
  readonly #tables = new Map<string, Kept<Stored>[]>(TABLES.map((table) => [table, []]));
  readonly #points: Kept<Point>[] = [];

  constructor(now: Clock, lagMs: number) {
    this.now = now;
    this.#lagMs = lagMs;
  }

  add(table: (typeof TABLES)[number], records: readonly Stored[]): void {
    this.#keep(this.#table(table), records);
  }

  addPoints(points: readonly Point[]): void {
    this.#keep(this.#points, points);
  }

  scan(table: string, window: Window): Kept<Stored>[] {
    const records = this.#readable(this.#table(table), window);
    // A problem is written again at each change, and this view shows the latest.
    if (table !== "dt.davis.problems") return records;
    return [...new Map(records.map((one) => [one.row["event.id"], one])).values()];
  }

  points(window: Window): Point[] {
    return this.#readable(this.#points, window);
  }

  catalogue(): Row[] {
    return [...groupBy(this.points({ from: 0, to: Infinity }), ({ key }) => key)].map(([key, points]) => ({
      "metric.key": key,
      kind: points[0]?.kind,
      unit: points[0]?.unit,
      dimensions: [...new Set(points.flatMap(({ row }) => Object.keys(row)))],
    }));
  }

  #table(name: string): Kept<Stored>[] {
    const table = this.#tables.get(name);
    if (!table) throw new DqlError("UNKNOWN_DATA_OBJECT", `${name} isn't a valid data object.`);
    return table;
  }

  #keep<Item extends Stored>(table: Kept<Item>[], records: readonly Item[]): void {
    const readableAt = this.now() + this.#lagMs;
    for (const one of records) table.push({ ...one, readableAt, bytes: keyOf([one.row]).length });
    if (table.length > MOST_RECORDS) table.splice(0, table.length - 0.9 * MOST_RECORDS);
  }

  #readable<Item extends Stored>(table: readonly Kept<Item>[], { from, to }: Window): Kept<Item>[] {
    const now = this.now();
    return table.filter(({ time, readableAt }) => time >= from && time < to && readableAt <= now);
  }
}
