import { quantileOfSorted } from "../../core/statistics.ts";

/** Durations below this are clock noise, and the logarithm of zero would swamp a mean. */
const SHORTEST_MS = 0.01;

/** The requests or calls of one series in one bucket. */
export class Tally {
  errors = 0;
  /** Own errors of requests, or unanswered calls. */
  marked = 0;
  readonly durations: number[] = [];
  /** Self times of requests, or gaps of calls. */
  readonly parts: number[] = [];

  add(durationMs: number, failed: boolean, marked: boolean, partMs: number | undefined): void {
    this.durations.push(durationMs);
    if (failed) this.errors++;
    if (marked) this.marked++;
    if (partMs !== undefined) this.parts.push(partMs);
  }

  addAll(durations: readonly number[], errors: number, marked: number, parts: readonly number[]): void {
    for (const duration of durations) this.durations.push(duration);
    for (const part of parts) this.parts.push(part);
    this.errors += errors;
    this.marked += marked;
  }
}

export type Summary = readonly [
  count: number,
  mean: number,
  p50: number,
  p95: number,
  logMean: number,
  logVariance: number,
];

/** All zeros when there are no values. */
export function summarise(values: readonly number[]): Summary {
  const count = values.length;
  if (count === 0) return [0, 0, 0, 0, 0, 0];
  const sorted = values.length > 32 ? new Float64Array(values).sort() : values.toSorted((a, b) => a - b);
  let sum = 0;
  let logSum = 0;
  let logSquares = 0;
  for (const value of values) {
    const log = Math.log(Math.max(value, SHORTEST_MS));
    sum += value;
    logSum += log;
    logSquares += log * log;
  }
  const logMean = logSum / count;
  const logVariance = Math.max(0, logSquares / count - logMean * logMean);
  return [count, sum / count, quantileOfSorted(sorted, 0.5), quantileOfSorted(sorted, 0.95), logMean, logVariance];
}
