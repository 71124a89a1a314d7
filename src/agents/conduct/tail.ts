/** Values rarer than one in a hundred are outliers. A surprise is minus the logarithm of a chance. */
export const OUTLYING = Math.log(100);

const FEWEST_IN_TAIL = 10;

/**
 * How rare a high value is, given past ones. All are logarithms. It takes the more forgiving of two estimates: a
 * Pareto tail fitted to the top tenth, which follows heavy tails, and one in which each past value vouches for higher
 * ones, which remembers rare kinds of call and keeps a small step from a narrow range from seeming rare.
 */
export class Tail {
  /** Highest first. */
  readonly #past: Float64Array;
  readonly #steepness: number;
  readonly #size: number;
  readonly #start: number;
  readonly #excess: number;

  /** A past value vouches for one that is twice as high with a weight of 2^-steepness. */
  constructor(past: readonly number[], steepness: number) {
    this.#past = Float64Array.from(past).sort().reverse();
    this.#steepness = steepness;
    this.#size = Math.min(past.length - 1, Math.max(FEWEST_IN_TAIL, Math.floor(past.length / 10)));
    this.#start = this.#past[this.#size] ?? 0;
    this.#excess = this.#past.subarray(0, this.#size).reduce((sum, value) => sum + value - this.#start, 0);
  }

  /** The value that this share of past ones exceed. */
  top(share: number): number {
    return this.#past[Math.floor(share * this.#past.length)] ?? 0;
  }

  /** Below `OUTLYING` it is only a bound. */
  surprise(value: number): number {
    if (value <= this.#start) return 0;
    // This form allows for the error in a slope that was fitted to few values.
    const fitted =
      Math.log(this.#past.length / this.#size) + this.#size * Math.log1p((value - this.#start) / this.#excess);
    if (fitted < OUTLYING) return fitted;
    const vouched = this.#past.reduce((sum, past) => sum + Math.exp(this.#steepness * Math.min(0, past - value)), 0);
    return Math.min(fitted, Math.log(this.#past.length / vouched));
  }

  /** The lowest value that is as surprising as this. */
  limit(surprise: number): number {
    let [low, high] = [this.#start, this.#start + 100];
    while (high - low > 1e-4) {
      const middle = (low + high) / 2;
      if (this.surprise(middle) < surprise) low = middle;
      else high = middle;
    }
    return high;
  }
}
