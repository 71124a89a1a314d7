import { subjectKey } from "../core/subject.ts";
import type { Edge } from "../sources/source.ts";

/** Who calls whom, by subject keys. Edges between environments are left out. */
export class CallGraph {
  readonly #callees = new Map<string, string[]>();
  readonly #placed = new Set<string>();
  readonly #reach = new Map<string, ReadonlySet<string>>();

  constructor(edges: readonly Edge[]) {
    for (const { caller, callee } of edges) {
      if (caller.environment !== callee.environment) continue;
      const key = subjectKey(caller);
      this.#placed.add(key).add(subjectKey(callee));
      this.#callees.set(key, [...this.callees(key), subjectKey(callee)]);
    }
  }

  /** Whether the subject is at either end of any edge. */
  has(subject: string): boolean {
    return this.#placed.has(subject);
  }

  callees(subject: string): readonly string[] {
    return this.#callees.get(subject) ?? [];
  }

  /** Whether trouble at one of `cause`'s places could reach `victim`, through any number of subjects between. */
  leadsTo(
    victim: { readonly subject: string; readonly places: readonly string[] },
    cause: { readonly places: readonly string[] },
  ): boolean {
    const reach = this.#reachOf(victim.subject);
    return cause.places.some((place) => reach.has(place) || victim.places.includes(place));
  }

  #reachOf(subject: string): ReadonlySet<string> {
    let reach = this.#reach.get(subject);
    if (!reach) {
      const found = new Set([subject]);
      for (const caller of found) for (const callee of this.callees(caller)) found.add(callee);
      reach = found;
      this.#reach.set(subject, reach);
    }
    return reach;
  }
}
