import { messageOf } from "../core/errors.ts";
import { refOf, type SubjectRef, subjectKey } from "../core/subject.ts";
import { ceilTo, floorTo, SECOND, type Window } from "../core/time.ts";
import type { Change, Edge, Reading, Series, SeriesFamily, Source, SubjectInfo } from "../sources/source.ts";
import { seriesKey } from "../sources/source.ts";
import { Graph } from "./graph.ts";

/** Everything that the source knows of one window, before any of it is judged. */
export interface Survey {
  readonly window: Window;
  readonly stepMs: number;
  readonly completeThrough: number;
  readonly subjects: readonly SubjectInfo[];
  readonly graph: Graph;
  readonly series: readonly Series[];
  readonly changes: readonly Change[];
  /** The families that were read in full. Only in these does the absence of data mean anything. */
  readonly complete: ReadonlySet<SeriesFamily>;
  readonly gaps: readonly string[];
}

const FAMILIES: Readonly<Record<SeriesFamily, string>> = {
  requests: "requests",
  calls: "calls between subjects",
  steps: "the steps of requests",
  logs: "log templates",
  metrics: "metrics",
};

/** A longer window is read in wider steps, so that the work does not grow with it. */
const MAX_STEPS = 360;

/** The width of the source's buckets. */
export async function resolutionOf(source: Source, at: number): Promise<number> {
  const nothing = source.series({ from: at - 1, to: at, families: ["requests"], name: "" });
  // The survey that follows reports a source that is down.
  return (await nothing.catch(() => undefined))?.resolutionMs || 30 * SECOND;
}

export type Scope = (graph: Graph, known: readonly SubjectRef[]) => readonly SubjectRef[];

/** `choose` narrows the survey to a part of the graph. Without it, every subject is read. */
export async function takeSurvey(source: Source, wanted: Window, bucketMs: number, choose?: Scope): Promise<Survey> {
  const stepMs = ceilTo(Math.max(1, (wanted.to - wanted.from) / MAX_STEPS), bucketMs);
  const window = { from: floorTo(wanted.from, stepMs), to: wanted.to };
  const gaps: string[] = [];
  async function attempt<Item>(what: string, query: Promise<Reading<Item>>): Promise<Reading<Item>> {
    try {
      const reading = await query;
      if (reading.failures) gaps.push(...reading.failures);
      else if (reading.truncated) gaps.push(`Only some of the data on ${what} was read, because of a limit.`);
      return reading;
    } catch (error) {
      gaps.push(`Could not read ${what}: ${messageOf(error)}`);
      return { items: [], resolutionMs: 0, completeThrough: window.to, truncated: true };
    }
  }

  const [known, edges] = await Promise.all([
    attempt("the list of subjects", source.subjects(window)),
    attempt<Edge>("the dependency graph", source.edges(window)),
  ]);
  const graph = new Graph(inOrder(edges.items, ({ caller, callee }) => subjectKey(caller) + subjectKey(callee)));
  const subjects = choose?.(graph, known.items).map(refOf);
  const families = Object.keys(FAMILIES) as SeriesFamily[];
  const [changes, ...readings] = await Promise.all([
    attempt("changes", source.changes({ ...window, subjects })),
    ...families.map((family) =>
      attempt(FAMILIES[family], source.series({ ...window, stepMs, subjects, families: [family] })),
    ),
  ]);
  return {
    window,
    stepMs,
    completeThrough: Math.min(window.to, ...readings.map((reading) => reading.completeThrough)),
    subjects: inOrder(known.items, subjectKey),
    graph,
    series: readings.flatMap((reading) => inOrder(reading.items, seriesKey)),
    changes: changes.items,
    complete: new Set(families.filter((_, index) => !readings[index]?.truncated)),
    gaps: [...new Set(gaps)].sort(),
  };
}

/** Each source has an order of its own, which must not break a tie. */
function inOrder<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] {
  const keyed = items.map((item) => ({ item, key: keyOf(item) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key))).map(({ item }) => item);
}
