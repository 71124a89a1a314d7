import { entryOf } from "../../core/maps.ts";
import type { SeriesFamily } from "../../sources/source.ts";
import type { Catalog } from "../engine/catalog.ts";
import { FAMILIES } from "../engine/series-reads.ts";
import type { AppendRollup, RecordTable } from "../rollup/tables.ts";
import { Rows } from "./rows.ts";
import { MEASURE_COLUMNS, MEASURES } from "./schema.ts";

/** What a bucket's rollups were made from. It is a row beside them, of the kind `basisKind`. */
export interface Basis {
  /** The records of the bucket. */
  readonly records: number;
  /** The records within reach of it. It only grows, so of two rollups the one with more is kept. */
  readonly around: number;
  /** The spans within reach that its traces have. */
  readonly related: number;
  /** The peers that were taken for dependencies. */
  readonly dependencies: readonly number[];
}

type Rollup = Parameters<AppendRollup>[1];

export function basisKind(table: RecordTable): string {
  return `basis of ${table}`;
}

/** Gathers rollups into one row for each family and bucket. */
export class RollupRows {
  readonly rows = new Rows();
  readonly #catalog: Catalog;
  readonly #table: RecordTable;
  readonly #rollups = new Map<number, Map<SeriesFamily, Rollup[]>>();

  constructor(catalog: Catalog, table: RecordTable) {
    this.#catalog = catalog;
    this.#table = table;
  }

  readonly append: AppendRollup = (table, rollup) => {
    const family = table === "log_counts" ? "logs" : this.#catalog.series.get(rollup[1] ?? 0).family;
    const families = entryOf(this.#rollups, rollup[0] ?? 0, () => new Map<SeriesFamily, Rollup[]>());
    entryOf(families, family, () => []).push(rollup);
  };

  /** A family with no series gets a row too, which replaces any that had some. */
  writeBucket(bucket: number, basis: Basis): void {
    for (const [family, { source, table }] of Object.entries(FAMILIES)) {
      if (source !== this.#table) continue;
      const rollups = this.#rollups.get(bucket)?.get(family as SeriesFamily) ?? [];
      this.#write(family, bucket, basis, MEASURES[table], rollups);
    }
    this.writeBasis(bucket, basis);
  }

  writeBasis(bucket: number, basis: Basis): void {
    this.#write(basisKind(this.#table), bucket, basis, [], []);
  }

  #write(kind: string, bucket: number, basis: Basis, measures: readonly string[], rollups: readonly Rollup[]): void {
    const { rows } = this;
    rows.text(kind).integer(bucket).integer(basis.around).integer(basis.records).integer(basis.related);
    rows.size(basis.dependencies.length);
    for (const subject of basis.dependencies) rows.integer(subject);
    rows.size(rollups.length);
    for (const rollup of rollups) rows.integer(rollup[1] ?? 0);
    for (const column of MEASURE_COLUMNS) {
      const index = measures.indexOf(column);
      rows.size(index < 0 ? 0 : rollups.length);
      for (const rollup of index < 0 ? [] : rollups) {
        const value = rollup[index + 2] ?? null;
        if (value === null) rows.byte(1);
        else rows.byte(0).float(value);
      }
    }
  }
}
