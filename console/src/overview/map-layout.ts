import { Graph, layout } from "@dagrejs/dagre";
import { subjectKey } from "../../../src/core/subject.ts";
import { WORST_FIRST } from "../../../src/reports/display/headline.ts";
import type { SubjectView } from "../../../src/server/views.ts";
import type { Edge } from "../../../src/sources/source.ts";

export const NODE = { width: 176, height: 58 };
export const MAP_LIMIT = 16;

/** A caller's key and its callee's. */
export type Link = readonly [string, string];

interface Point {
  readonly x: number;
  readonly y: number;
}

export interface MapLayout {
  readonly width: number;
  readonly height: number;
  /** The top left corner for each key. */
  readonly corners: ReadonlyMap<string, Point>;
  readonly paths: readonly { readonly link: Link; readonly d: string }[];
}

export function inTrouble(subject: SubjectView | undefined): boolean {
  return subject?.health === "failing" || subject?.health === "degraded";
}

export function worstFirst(subjects: readonly SubjectView[]): SubjectView[] {
  const rank = (subject: SubjectView): number => WORST_FIRST.indexOf(subject.health);
  return subjects.toSorted((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
}

export function keyOf(subject: SubjectView): string {
  return subjectKey({ ...subject, subject: subject.name });
}

/**
 * As much of the graph as can be read at a glance. A large one is explored outwards from the chosen subject, or else
 * from those in trouble, or else from the best connected.
 */
export function chooseVisible(
  subjects: readonly SubjectView[],
  edges: readonly Edge[],
  chosen: string,
): { keys: string[]; links: Link[] } {
  const ranked = worstFirst(subjects);
  const neighbours = new Map(ranked.map((subject) => [keyOf(subject), [] as string[]]));
  const links = edges
    .map(({ caller, callee }): Link => [subjectKey(caller), subjectKey(callee)])
    .filter(([caller, callee]) => caller !== callee && neighbours.has(caller) && neighbours.has(callee))
    .sort();
  for (const [caller, callee] of links) {
    neighbours.get(caller)?.push(callee);
    neighbours.get(callee)?.push(caller);
  }

  function seeds(): string[] {
    if (ranked.length <= MAP_LIMIT) return [...neighbours.keys()];
    if (neighbours.has(chosen)) return [chosen];
    if (inTrouble(ranked[0])) return ranked.filter(inTrouble).map(keyOf);
    const byDegree = [...neighbours].sort(([, a], [, b]) => b.length - a.length).map(([key]) => key);
    return links.length > 0 ? byDegree.slice(0, 1) : byDegree;
  }

  // A set visits what is added while it is iterated, which makes this a breadth-first search.
  const reached = new Set(seeds());
  for (const key of reached) for (const next of neighbours.get(key) ?? []) reached.add(next);
  const keys = [...reached].slice(0, MAP_LIMIT).sort();
  return { keys, links: links.filter((link) => link.every((key) => keys.includes(key))) };
}

export function layOut(keys: readonly string[], links: readonly Link[], downwards: boolean): MapLayout {
  const graph = new Graph();
  const spacing = downwards ? { rankdir: "TB", ranksep: 36 } : { rankdir: "LR", ranksep: 64 };
  graph.setGraph({ ...spacing, nodesep: 14, edgesep: 8, marginx: 8, marginy: 8 });
  for (const key of keys) graph.setNode(key, { ...NODE });
  for (const [caller, callee] of links) graph.setEdge(caller, callee, {});
  layout(graph);
  const corner = ({ x, y }: Point): Point => ({ x: x - NODE.width / 2, y: y - NODE.height / 2 });
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    corners: new Map(keys.map((key) => [key, corner(graph.node(key))])),
    paths: links.map((link) => ({ link, d: curve(graph.edge(...link).points) })),
  };
}

/** Rounds the corners of a polyline. */
function curve(points: readonly Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const next = points[index + 1];
      if (index === 0) return `M${x},${y}`;
      return next ? `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}` : `L${x},${y}`;
    })
    .join(" ");
}
