import { maxBy } from "../core/lists.ts";
import { totalWeight, weightedMean, weightedMedian } from "../core/statistics.ts";
import type { Point } from "./shift.ts";

/** 1 looks for a rise and -1 for a fall. */
export type Direction = 1 | -1;

/** The part of the time since the onset in which one series was off its usual level. */
export interface Stretch {
  readonly points: readonly Point[];
  /** The same, with the calm start that was judged with it. A test on `points` alone would find any stray event. */
  readonly judged: readonly Point[];
  /** How far its worst part lies from the usual level. Negative when that is in the harmless direction. */
  readonly move: number;
}

/** "mean" suits rare events, such as failures. "most" asks that most points agree, so that a spike is no move. */
export type Measure = "mean" | "most";

/** Trouble that is over within this many steps of the onset is judged together with the calm after it. */
const SHORTEST_TROUBLE = 8;

/** A series may show the trouble late, and the trouble may end long before the data does. */
export function troubledStretch(
  points: readonly Point[],
  usual: number,
  direction: Direction,
  measure: Measure,
): Stretch {
  const halves = [worstHalf(points, direction)];
  for (let length = points.length >> 1; length >= SHORTEST_TROUBLE; length >>= 1) {
    halves.push(worstHalf(points.slice(0, length), direction));
  }
  const worst = maxBy(halves, (half) => moveOf(half, usual, direction, measure) * Math.sqrt(half.length)) ?? [];
  const move = moveOf(worst, usual, direction, measure);
  if (move <= 0) return { points: [], judged: [], move };
  const isCalm = ({ value }: Point): boolean => direction * (value - usual) <= move / 2;
  const judged = widened(worst, points, isCalm);
  return { points: judged.slice(judged.findIndex((point) => !isCalm(point))), judged, move };
}

/** The worst move in the baseline that lasted as long as the stretch. Trouble that began early is no precedent. */
export function precedentOf(earlier: readonly Point[], stretch: Stretch, usual: number, direction: Direction): number {
  const calm = earlier.slice(
    0,
    earlier.findLastIndex(({ value }) => direction * (value - usual) < stretch.move / 4),
  );
  const weight = Math.min(totalWeight(stretch.points), totalWeight(calm) / 4);
  return weight > 0 ? moveOf(worstOf(calm, weight, direction), usual, direction, "most") : 0;
}

function moveOf(stretch: readonly Point[], usual: number, direction: Direction, measure: Measure): number {
  const moves = stretch.map(({ value, weight }) => ({ value: direction * (value - usual), weight }));
  return measure === "mean" ? weightedMean(moves) : Math.min(weightedMean(moves), weightedMedian(moves));
}

function worstHalf(points: readonly Point[], direction: Direction): readonly Point[] {
  return worstOf(points, totalWeight(points) / 2, direction);
}

/** The worst run of points that weighs at least `least`. */
function worstOf(points: readonly Point[], least: number, direction: Direction): readonly Point[] {
  let best = { start: 0, end: 0, level: Number.NEGATIVE_INFINITY };
  let [end, weight, amount] = [0, 0, 0];
  for (const [start, first] of points.entries()) {
    for (let next = points[end]; next && weight < least; next = points[++end]) {
      weight += next.weight;
      amount += next.weight * next.value;
    }
    if (weight < least) break;
    const level = (direction * amount) / weight;
    if (level > best.level) best = { start, end, level };
    weight -= first.weight;
    amount -= first.weight * first.value;
  }
  return points.slice(best.start, best.end);
}

/** Takes in the neighbours on each side, up to the first that is calm. */
function widened(worst: readonly Point[], points: readonly Point[], isCalm: (point: Point) => boolean): Point[] {
  const start = points.indexOf(worst[0] as Point);
  const laterCalm = points.findIndex((point, index) => index >= start + worst.length && isCalm(point));
  const earlierCalm = points.findLastIndex((point, index) => index < start && isCalm(point));
  return points.slice(earlierCalm + 1, laterCalm < 0 ? undefined : laterCalm);
}
