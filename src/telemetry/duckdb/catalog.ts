import { refOf, type SubjectRef } from "../../core/subject.ts";
import type { SeriesFamily } from "../../sources/source.ts";
import { Presence, type Stint } from "../presence.ts";
import type { MetricPoint } from "../records.ts";
import type { Route } from "../rollup/peers.ts";
import type { Operation } from "../rollup/trace.ts";
import type { Database } from "./database.ts";
import { Dictionary } from "./dictionary.ts";
import { ROLLUP_TABLES } from "./schema.ts";

/** The name under which whatever is past a cap is counted. */
export const OTHER = "other";

export const MAX_SUBJECTS = 10_000;
const MAX_VERSIONS = 100_000;
/** The remaining caps are for each subject. */
const MAX_OPERATIONS = 2000;
const MAX_ROUTES = 10_000;
export const MAX_SERIES: Readonly<Record<SeriesFamily, number>> = {
  requests: 2000,
  calls: 10_000,
  steps: 10_000,
  logs: 2000,
  metrics: 50_000,
};

export interface SeriesEntry {
  readonly subject: number;
  readonly family: SeriesFamily;
  readonly name: string;
  readonly detail: string;
  readonly callee?: number;
  readonly kind?: MetricPoint["kind"];
  readonly unit?: string;
}

/** Everything that has a name, held in memory. The big tables hold only its numbers. */
export class Catalog {
  readonly subjects: Dictionary<SubjectRef>;
  readonly versions: Dictionary<string>;
  readonly operations: Dictionary<Operation>;
  readonly routes: Dictionary<Route>;
  readonly series: Dictionary<SeriesEntry>;
  readonly presence: Presence;
  readonly #database: Database;

  constructor(database: Database, bucketMs: number) {
    this.#database = database;
    this.presence = new Presence(bucketMs);
    this.subjects = new Dictionary(database, "subjects", () => ["", MAX_SUBJECTS]);
    this.versions = new Dictionary(database, "versions", () => ["", MAX_VERSIONS]);
    // Counted apart, so that calls to ever new hosts leave room for the subject's own operations.
    this.operations = new Dictionary(database, "operations", ({ subject, peer }) => [
      peer ? -subject : subject,
      MAX_OPERATIONS,
    ]);
    this.routes = new Dictionary(database, "routes", ({ caller }) => [caller, MAX_ROUTES]);
    this.series = new Dictionary(database, "series", ({ subject, family }) => [family + subject, MAX_SERIES[family]]);
  }

  async load(): Promise<void> {
    for (const dictionary of [this.subjects, this.versions, this.operations, this.routes, this.series]) {
      await dictionary.load();
    }
    await this.#database.each<[number, Stint["kind"], string, string, number, number]>(
      "FROM sightings",
      undefined,
      ([subject, kind, version, instance, first, last]) =>
        this.presence.add({ subject, kind, version, instance, first, last }),
    );
  }

  /** 0, which no subject has, when it is unknown. */
  subjectId(ref: SubjectRef): number {
    return this.subjects.find(refOf(ref)) ?? 0;
  }

  /** Past the cap, the series that stands for all the others. */
  seriesOrOther(entry: SeriesEntry): number {
    const detail = entry.family === "steps" && entry.detail ? OTHER : entry.detail;
    return this.series.admit(entry) ?? this.series.force({ ...entry, name: OTHER, detail });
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
    await this.series.keep((_, id) => series.has(id));
    await this.operations.keep((_, id) => operations.has(id));
    await this.versions.keep((_, id) => versions.has(id));
    const subjects = new Set(this.presence.bySubject.keys());
    for (const { subject, callee } of this.series.values.values()) subjects.add(subject).add(callee ?? subject);
    for (const { subject } of this.operations.values.values()) subjects.add(subject);
    await this.routes.keep(({ caller, callee }) => subjects.has(caller) && subjects.has(callee));
    await this.subjects.keep((_, id) => subjects.has(id));
  }

  async #used(column: string, tables: readonly string[]): Promise<Set<number>> {
    const sql = tables.map((table) => `SELECT DISTINCT ${column} FROM ${table}`).join(" UNION ");
    return new Set((await this.#database.rows<[number]>(sql)).flat());
  }

  #append({ subject, kind, version, instance, first, last }: Stint): void {
    this.#database.append("sightings", [subject, kind, version, instance, first, last]);
  }
}
