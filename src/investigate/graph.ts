import { groupBy } from "../core/lists.ts";
import { type SubjectRef, subjectKey } from "../core/subject.ts";
import type { Edge } from "../sources/source.ts";

/** Who calls whom. It may have cycles. */
export class Graph {
  readonly #byCaller: ReadonlyMap<string, readonly Edge[]>;
  readonly #byCallee: ReadonlyMap<string, readonly Edge[]>;

  constructor(edges: readonly Edge[]) {
    const between = edges.filter(({ caller, callee }) => subjectKey(caller) !== subjectKey(callee));
    this.#byCaller = groupBy(between, ({ caller }) => subjectKey(caller));
    this.#byCallee = groupBy(between, ({ callee }) => subjectKey(callee));
  }

  get isEmpty(): boolean {
    return this.#byCaller.size === 0;
  }

  callees(subject: SubjectRef): SubjectRef[] {
    return (this.#byCaller.get(subjectKey(subject)) ?? []).map(({ callee }) => callee);
  }

  callers(subject: SubjectRef): SubjectRef[] {
    return (this.#byCallee.get(subjectKey(subject)) ?? []).map(({ caller }) => caller);
  }

  /** The subjects, and all that they depend on. */
  below(subjects: readonly SubjectRef[]): SubjectRef[] {
    return reach(subjects, (subject) => this.callees(subject));
  }

  /** The subjects, and all that depend on them. */
  above(subjects: readonly SubjectRef[]): SubjectRef[] {
    return reach(subjects, (subject) => this.callers(subject));
  }
}

/** The starting subjects and all that `next` leads to, nearest first, once each. */
export function reach(start: readonly SubjectRef[], next: (subject: SubjectRef) => SubjectRef[]): SubjectRef[] {
  const reached = new Map(start.map((subject) => [subjectKey(subject), subject]));
  for (const subject of reached.values()) {
    for (const neighbour of next(subject)) reached.set(subjectKey(neighbour), neighbour);
  }
  return [...reached.values()];
}
