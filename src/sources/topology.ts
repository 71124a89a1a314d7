import { z } from "zod";
import { messageOf, Refusal } from "../core/errors.ts";
import { refOf, type SubjectRef } from "../core/subject.ts";
import type { Window } from "../core/time.ts";
import { edgeKey } from "./combined.ts";
import { type Edge, overriding, type Reading, type Source } from "./source.ts";

const name = z.string().trim().min(1);
const topologySchema = z.object({ edges: z.array(z.tuple([name, name])) });

/** Who calls whom, by name, for systems whose telemetry does not show it. */
export type Topology = z.output<typeof topologySchema>;

/** `origin` names the text in an error. */
export function parseTopology(text: string, origin: string): Topology {
  try {
    return topologySchema.parse(JSON.parse(text));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const cause = issue ? `${z.core.toDotPath(issue.path) || "its top level"}: ${issue.message}` : messageOf(error);
    throw new Refusal("invalid", `${origin} is not a topology (${cause}). Expected {"edges": [["caller", "callee"]]}.`);
  }
}

/** The same source, with whatever else it offers, whose edges include the declared ones. */
export function withTopology<Inner extends Source>(source: Inner, topology: Topology): Inner {
  async function edges(window: Window): Promise<Reading<Edge>> {
    const [observed, subjects] = await Promise.all([source.edges(window), source.subjects(window)]);
    const all = new Map(declaredEdges(topology, subjects.items).map((edge) => [edgeKey(edge), edge]));
    for (const edge of observed.items) all.set(edgeKey(edge), edge);
    return { ...observed, items: [...all.values()], truncated: observed.truncated || subjects.truncated };
  }
  return overriding(source, { edges });
}

/** The declared names that match none of `subjects`. */
export function unknownNames(topology: Topology, subjects: readonly SubjectRef[]): string[] {
  const named = byName(subjects);
  return [...new Set(topology.edges.flat())].filter((declared) => !named.has(declared));
}

function declaredEdges(topology: Topology, subjects: readonly SubjectRef[]): Edge[] {
  const named = byName(subjects);
  return topology.edges.flatMap(([from, to]) =>
    (from === to ? [] : (named.get(from) ?? [])).flatMap((caller) => {
      const candidates = (named.get(to) ?? []).filter(({ environment }) => environment === caller.environment);
      // Two teams may each have an "api" and a "db". A caller means its own, if it has one.
      const own = candidates.filter(({ namespace }) => namespace === caller.namespace);
      return (own.length > 0 ? own : candidates).map((callee) => ({ caller, callee, calls: 0, errors: 0 }));
    }),
  );
}

/** A subject answers to its name, and to "namespace/name". */
function byName(subjects: readonly SubjectRef[]): Map<string, SubjectRef[]> {
  const named = new Map<string, SubjectRef[]>();
  for (const ref of subjects.map(refOf)) {
    for (const alias of ref.namespace ? [ref.subject, `${ref.namespace}/${ref.subject}`] : [ref.subject]) {
      named.set(alias, [...(named.get(alias) ?? []), ref]);
    }
  }
  return named;
}
