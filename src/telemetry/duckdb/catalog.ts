import { Catalog } from "../engine/catalog.ts";
import type { Dictionary } from "../engine/dictionary.ts";
import type { Stint } from "../presence.ts";
import { ROLLUP_TABLES } from "../rollup/tables.ts";
import type { Database } from "./database.ts";

/** The catalog as the file keeps it. Its entries are numbered in order, and commit with the rows that use them. */
export class FileCatalog extends Catalog {
  readonly #database: Database;

  constructor(database: Database, bucketMs: number) {
    const add = (kind: string, text: string, highest: number): number => {
      database.append("dictionary", [kind, highest + 1, text]);
      return highest + 1;
    };
    super({ add }, bucketMs);
    this.#database = database;
  }

  async load(): Promise<void> {
    for (const dictionary of this.dictionaries) await this.#load(dictionary);
    await this.#database.each<[number, Stint["kind"], string, string, number, number]>(
      "FROM sightings",
      undefined,
      ([subject, kind, version, instance, first, last]) =>
        this.presence.add({ subject, kind, version, instance, first, last }),
    );
  }

  recordSightings(sightings: readonly Stint[]): void {
    for (const stint of sightings.toSorted((a, b) => a.first - b.first)) {
      this.presence.add(stint);
      this.#append(stint);
    }
  }

  /** Replaces the sightings, which every commit adds to, with the few stints that they amount to. */
  async keepStints(wanted: (stint: Stint) => boolean): Promise<void> {
    this.presence.keep(wanted);
    await this.#database.run("DELETE FROM sightings");
    for (const stint of this.presence.all()) this.#append(stint);
  }

  /** Frees the room under the caps that expired data took. */
  async dropUnused(): Promise<void> {
    const series = await this.#used("series", [...ROLLUP_TABLES, "logs", "points"]);
    const operations = await this.#used("operation", ["spans"]);
    const versions = await this.#used("version", ["spans"]);
    await this.#keep(this.series, (_, id) => series.has(id));
    await this.#keep(this.operations, (_, id) => operations.has(id));
    await this.#keep(this.versions, (_, id) => versions.has(id));
    const subjects = new Set(this.presence.bySubject.keys());
    for (const { subject, callee } of this.series.values.values()) subjects.add(subject).add(callee ?? subject);
    for (const { subject } of this.operations.values.values()) subjects.add(subject);
    await this.#keep(this.routes, ({ caller, callee }) => subjects.has(caller) && subjects.has(callee));
    await this.#keep(this.subjects, (_, id) => subjects.has(id));
  }

  async #load(dictionary: Catalog["dictionaries"][number]): Promise<void> {
    dictionary.clear();
    await this.#database.each<[number, string]>(
      "SELECT id, value FROM dictionary WHERE kind = $kind",
      { kind: dictionary.kind },
      ([id, text]) => dictionary.restore(id, text),
    );
  }

  async #keep<Value>(dictionary: Dictionary<Value>, wanted: (value: Value, id: number) => boolean): Promise<void> {
    const ids = dictionary.idsWhere((value, id) => !wanted(value, id));
    if (ids.length === 0) return;
    await this.#database.run("DELETE FROM dictionary WHERE kind = $kind AND id IN (SELECT unnest($ids))", {
      kind: dictionary.kind,
      ids,
    });
    await this.#load(dictionary);
  }

  async #used(column: string, tables: readonly string[]): Promise<Set<number>> {
    const sql = tables.map((table) => `SELECT DISTINCT ${column} FROM ${table}`).join(" UNION ");
    return new Set((await this.#database.rows<[number]>(sql)).flat());
  }

  #append({ subject, kind, version, instance, first, last }: Stint): void {
    this.#database.append("sightings", [subject, kind, version, instance, first, last]);
  }
}
