import { Graph, layout } from "@dagrejs/dagre";
import { subjectKey } from "../../../src/core/subject.ts";
import { WORST_FIRST } from "../../../src/reports/display/headline.ts";
import type { SubjectView } from "../../../src/server/views.ts";
import type { Edge } from "../../../src/sources/source.ts";

export const MAP_LIMIT = 16;
/** How many of a large system fit a phone, unless more are in trouble. */
export const NARROW_LIMIT = 7;

const ACROSS = { node: { width: 176, height: 58 }, graph: { rankdir: "LR", ranksep: 56, nodesep: 14 } };
const DOWNWARDS = { node: { width: 120, height: 48 }, graph: { rankdir: "TB", ranksep: 36, nodesep: 8 } };

/** A caller's key and its callee's. */
export type Link = readonly [string, string];

interface Point {
  readonly x: number;
  readonly y: number;
}

export interface MapLayout {
  readonly width: number;
  readonly height: number;
  readonly boxes: ReadonlyMap<string, Readonly<Record<"left" | "top" | "width" | "height", number>>>;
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
 * from the suspects and others in trouble, or else from the best connected.
 */
export function chooseVisible(
  subjects: readonly SubjectView[],
  edges: readonly Edge[],
  chosen: string,
  { suspects = [], limit = MAP_LIMIT }: { suspects?: readonly string[]; limit?: number } = {},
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
    if (inTrouble(ranked[0]))
      return [...suspects.filter((key) => neighbours.has(key)), ...ranked.filter(inTrouble).map(keyOf)];
    const byDegree = [...neighbours].sort(([, a], [, b]) => b.length - a.length).map(([key]) => key);
    return links.length > 0 ? byDegree.slice(0, 1) : byDegree;
  }

  // A set visits what is added while it is iterated, which makes this a breadth-first search.
  const reached = new Set(seeds());
  const room = links.length > 0 ? Math.min(MAP_LIMIT, Math.max(limit, reached.size)) : MAP_LIMIT;
  for (const key of reached) for (const next of neighbours.get(key) ?? []) reached.add(next);
  const keys = [...reached].slice(0, room).sort();
  return { keys, links: links.filter((link) => link.every((key) => keys.includes(key))) };
}

export function layOut(keys: readonly string[], links: readonly Link[], downwards: boolean): MapLayout {
  const { node, graph: spacing } = downwards ? DOWNWARDS : ACROSS;
  const graph = new Graph();
  graph.setGraph({ ...spacing, edgesep: 8, marginx: 8, marginy: 12 });
  for (const key of keys) graph.setNode(key, { ...node });
  for (const [caller, callee] of links) graph.setEdge(caller, callee, {});
  layout(graph);

  /** The middle of the side that faces the other node. Dagre's own ends would run behind the neighbours. */
  const port = ({ x, y }: Point, other: Point): Point =>
    downwards
      ? { x, y: y + (Math.sign(other.y - y) * node.height) / 2 }
      : { x: x + (Math.sign(other.x - x) * node.width) / 2, y };
  const route = (link: Link): Point[] => {
    const [caller, callee] = [graph.node(link[0]), graph.node(link[1])];
    // Its points alternate between the gaps and the ranks, and each rank that is crossed needs a straight stretch.
    const crossings = graph
      .edge(...link)
      .points.slice(1, -1)
      .filter((_: Point, index: number) => index % 2 === 1);
    const stretches = crossings.flatMap((point: Point) => [port(point, caller), port(point, callee)]);
    return [port(caller, callee), ...stretches, port(callee, caller)];
  };
  const box = ({ x, y }: Point) => ({ ...node, left: x - node.width / 2, top: y - node.height / 2 });
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    boxes: new Map(keys.map((key) => [key, box(graph.node(key))])),
    paths: links.map((link) => ({ link, d: curve(route(link), downwards) })),
  };
}

/** Leaves and enters each point along the direction of the map. */
function curve(points: readonly Point[], downwards: boolean): string {
  return points
    .map(({ x, y }, index) => {
      const from = points[index - 1];
      if (!from) return `M${x},${y}`;
      const [midX, midY] = [(from.x + x) / 2, (from.y + y) / 2];
      return downwards ? `C${from.x},${midY} ${x},${midY} ${x},${y}` : `C${midX},${from.y} ${midX},${y} ${x},${y}`;
    })
    .join(" ");
}
