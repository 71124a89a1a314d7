import { LRUCache } from "lru-cache";
import { messageOf } from "../../core/errors.ts";
import { floorTo, MINUTE, type Window } from "../../core/time.ts";
import { DynatraceFailure } from "./transport.ts";

export interface Slice<Row> {
  readonly rows: readonly Row[];
  readonly truncated: boolean;
}

export interface Fetched<Row> extends Slice<Row> {
  /** Whether a shorter window could be read whole. */
  readonly tooLong: boolean;
}

/** Narrows the rows of one fetch. They are always the same array, so an index of them can be kept. */
export type Picker<Row> = (rows: readonly Row[]) => readonly Row[];

const MOST_ROWS = 300_000;
/** Two hours of a busy tenant then come in pieces of a few minutes. */
const MOST_HALVINGS = 5;
const SHORTEST_PIECE = MINUTE;
const REGROWTH = 1.1;
const TIMED_OUT = /timeout|timed out/i;
const TOO_MUCH = /limit|too (large|big|much|many)|exceed|memory/i;

/** What has been fetched of one kind of closed data. Grail bills each scan, so no stretch of time is fetched twice. */
export class History<Row extends { readonly time: number }> {
  readonly #fetch: (window: Window) => Promise<Fetched<Row>>;
  readonly #bucketMs: number;
  readonly #held = new LRUCache<number, Window & Slice<Row>>({
    maxSize: MOST_ROWS,
    sizeCalculation: ({ rows }) => Math.min(rows.length + 100, MOST_ROWS),
  });
  #fetching: Promise<unknown> = Promise.resolve();
  /** Shrinks when a window proves too much, so that the same scan is not paid for in vain again, and slowly regrows. */
  #longestMs = Number.POSITIVE_INFINITY;

  constructor(bucketMs: number, fetch: (window: Window) => Promise<Fetched<Row>>) {
    this.#bucketMs = bucketMs;
    this.#fetch = fetch;
  }

  /** The window is of whole, closed buckets. */
  async read(window: Window, pick?: Picker<Row>): Promise<Slice<Row>> {
    if (gapsIn(window, this.#piecesIn(window)).length === 0) return this.peek(window, pick);
    const reading = this.#fetching.then(async () => {
      const pieces = this.#piecesIn(window);
      for (const gap of gapsIn(window, pieces)) pieces.push(...(await this.#fill(gap, MOST_HALVINGS)));
      return sliceOf(pieces, window, pick);
    });
    this.#fetching = reading.catch(() => {});
    return reading;
  }

  /** Only what is held already. */
  peek(window: Window, pick?: Picker<Row>): Slice<Row> {
    return sliceOf(this.#piecesIn(window), window, pick);
  }

  #piecesIn({ from, to }: Window): (Window & Slice<Row>)[] {
    const pieces = [...this.#held.values()].filter((piece) => piece.from < to && piece.to > from);
    for (const piece of pieces) this.#held.get(piece.from);
    return pieces.sort((a, b) => a.from - b.from);
  }

  /** Undefined when the window should be halved. */
  async #try(window: Window, canHalve: boolean): Promise<Slice<Row> | undefined> {
    const half = (window.to - window.from) / 2;
    try {
      const fetched = await this.#fetch(window);
      if (!fetched.tooLong || !canHalve) {
        this.#longestMs *= REGROWTH;
        return fetched;
      }
    } catch (error) {
      if (canHalve && TIMED_OUT.test(messageOf(error))) this.#longestMs = half;
      const tooMuch = error instanceof DynatraceFailure && error.kind === "refused" && TOO_MUCH.test(error.message);
      if (!canHalve || !tooMuch) throw error;
    }
    this.#longestMs = half;
    return undefined;
  }

  async #fill(window: Window, halvings: number): Promise<(Window & Slice<Row>)[]> {
    const { from, to } = window;
    const middle = floorTo((from + to) / 2, this.#bucketMs);
    const canHalve = halvings > 0 && middle > from && to - from > SHORTEST_PIECE;
    const fetched = canHalve && to - from > this.#longestMs ? undefined : await this.#try(window, canHalve);
    if (fetched) {
      const piece = { from, to, rows: fetched.rows, truncated: fetched.truncated };
      this.#held.set(from, piece);
      return [piece];
    }
    const first = await this.#fill({ from, to: middle }, halvings - 1);
    return [...first, ...(await this.#fill({ from: middle, to }, halvings - 1))];
  }
}

function gapsIn(window: Window, pieces: readonly Window[]): Window[] {
  const starts = [window.from, ...pieces.map(({ to }) => to)];
  return starts
    .map((from, index) => ({ from, to: pieces[index]?.from ?? window.to }))
    .filter(({ from, to }) => from < to);
}

function sliceOf<Row extends { readonly time: number }>(
  pieces: readonly Slice<Row>[],
  { from, to }: Window,
  pick: Picker<Row> = (rows) => rows,
): Slice<Row> {
  return {
    rows: pieces.flatMap(({ rows }) => pick(rows).filter(({ time }) => time >= from && time < to)),
    truncated: pieces.some(({ truncated }) => truncated),
  };
}
