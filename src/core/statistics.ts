export interface Weighted {
  readonly value: number;
  readonly weight: number;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function totalWeight(items: readonly Weighted[]): number {
  return items.reduce((total, item) => total + item.weight, 0);
}

/** 0 for no items. */
export function weightedMean(items: readonly Weighted[]): number {
  return items.reduce((total, item) => total + item.value * item.weight, 0) / (totalWeight(items) || 1);
}

/** 0 for no items. */
export function weightedMedian(items: readonly Weighted[]): number {
  let rest = totalWeight(items) / 2;
  for (const item of items.toSorted((a, b) => a.value - b.value)) {
    rest -= item.weight;
    if (rest <= 0) return item.value;
  }
  return 0;
}

/** Interpolates between neighbours. 0 for no values. */
export function quantileOfSorted(sorted: ArrayLike<number>, share: number): number {
  const position = (sorted.length - 1) * share;
  const below = sorted[Math.floor(position)] ?? 0;
  return below + ((sorted[Math.ceil(position)] ?? 0) - below) * (position % 1);
}

export function quantile(values: readonly number[], share: number): number {
  return quantileOfSorted(new Float64Array(values).sort(), share);
}

export function median(values: readonly number[]): number {
  return quantile(values, 0.5);
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}
