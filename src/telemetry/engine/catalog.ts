import { refOf, type SubjectRef } from "../../core/subject.ts";
import type { SeriesFamily } from "../../sources/source.ts";
import { Presence } from "../presence.ts";
import type { MetricPoint } from "../records.ts";
import type { Route } from "../rollup/peers.ts";
import type { Operation } from "../rollup/trace.ts";
import { Dictionary, type Numbering } from "./dictionary.ts";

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

  constructor(numbering: Numbering, bucketMs: number) {
    this.presence = new Presence(bucketMs);
    this.subjects = new Dictionary(numbering, "subjects", () => ["", MAX_SUBJECTS]);
    this.versions = new Dictionary(numbering, "versions", () => ["", MAX_VERSIONS]);
    // Counted apart, so that calls to ever new hosts leave room for the subject's own operations.
    this.operations = new Dictionary(numbering, "operations", ({ subject, peer }) => [
      peer ? -subject : subject,
      MAX_OPERATIONS,
    ]);
    this.routes = new Dictionary(numbering, "routes", ({ caller }) => [caller, MAX_ROUTES]);
    this.series = new Dictionary(numbering, "series", ({ subject, family }) => [family + subject, MAX_SERIES[family]]);
  }

  get dictionaries(): readonly Pick<Dictionary<unknown>, "kind" | "get" | "restore" | "clear">[] {
    return [this.subjects, this.versions, this.operations, this.routes, this.series];
  }

  /** 0, which no subject has, when it is unknown. */
  subjectId(ref: SubjectRef): number {
    return this.subjects.find(refOf(ref)) ?? 0;
  }

  /** Half of the room is kept for subjects that send telemetry with a credential. */
  admitSubject(ref: SubjectRef, authenticated: boolean): number | undefined {
    const { subjects } = this;
    const fits = authenticated || subjects.values.size < MAX_SUBJECTS / 2 || subjects.find(ref) !== undefined;
    return fits ? subjects.admit(ref) : undefined;
  }

  /** Past the cap, the series that stands for all the others. */
  seriesOrOther(entry: SeriesEntry): number {
    const detail = entry.family === "steps" && entry.detail ? OTHER : entry.detail;
    return this.series.admit(entry) ?? this.series.force({ ...entry, name: OTHER, detail });
  }
}
