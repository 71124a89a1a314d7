import type { Point } from "./shift.ts";
import { maxBy, totalWeight, weightedMean, weightedMedian } from "./statistics.ts";

/** 1 looks for a rise and -1 for a fall. */
export type Direction = 1 | -1;

/** The part of the time since the onset in which one series was off its usual level. */
export interface Stretch {
  readonly points: readonly Point[];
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
  const moveOf = (stretch: readonly Point[]): number => {
    const moves = stretch.map(({ value, weight }) => ({ value: direction * (value - usual), weight }));
    return measure === "mean" ? weightedMean(moves) : Math.min(weightedMean(moves), weightedMedian(moves));
  };
  const halves = [worstHalf(points, direction)];
  for (let length = points.length >> 1; length >= SHORTEST_TROUBLE; length >>= 1) {
    halves.push(worstHalf(points.slice(0, length), direction));
  }
  const worst = maxBy(halves, (half) => moveOf(half) * Math.sqrt(half.length)) ?? [];
  const move = moveOf(worst);
  return { points: move > 0 ? widened(worst, points, usual + (direction * move) / 2, direction) : [], move };
}

function worstHalf(points: readonly Point[], direction: Direction): readonly Point[] {
  const half = totalWeight(points) / 2;
  let best = { start: 0, end: 0, level: Number.NEGATIVE_INFINITY };
  let [end, weight, amount] = [0, 0, 0];
  for (const [start, first] of points.entries()) {
    for (let next = points[end]; next && weight < half; next = points[++end]) {
      weight += next.weight;
      amount += next.weight * next.value;
    }
    if (weight < half) break;
    const level = (direction * amount) / weight;
    if (level > best.level) best = { start, end, level };
    weight -= first.weight;
    amount -= first.weight * first.value;
  }
  return points.slice(best.start, best.end);
}

/** Takes in the neighbours for as long as they are beyond `halfway`, and drops a calm start. */
function widened(
  worst: readonly Point[],
  points: readonly Point[],
  halfway: number,
  direction: Direction,
): readonly Point[] {
  const isCalm = (point: Point): boolean => direction * (point.value - halfway) <= 0;
  const start = points.indexOf(worst[0] as Point);
  const laterCalm = points.findIndex((point, index) => index >= start + worst.length && isCalm(point));
  const earlierCalm = points.findLastIndex((point, index) => index < start && isCalm(point));
  const stretch = points.slice(earlierCalm + 1, laterCalm < 0 ? undefined : laterCalm);
  const firstBad = stretch.findIndex((point) => !isCalm(point));
  return stretch.slice(Math.max(0, firstBad));
}
