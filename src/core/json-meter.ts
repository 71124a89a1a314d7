import { Refusal } from "./errors.ts";
import { formatNumber } from "./format.ts";

/** Far past what any reader of ours accepts, and far short of what exhausts memory. */
const MAX_NESTING = 200_000;

/**
 * Reads JSON text ahead of `JSON.parse`, which builds everything before any limit can apply. "{}," takes twenty times
 * its size in memory, and "[" a hundred.
 */
export class JsonMeter {
  readonly #maxValues: number;
  #values = 0;
  #depth = 0;
  #inString = false;
  /** 1 when the last piece ended in the middle of an escape. */
  #skip = 0;

  constructor(maxValues: number) {
    this.#maxValues = maxValues;
  }

  /** Takes the next piece. Throws a `Refusal` once the text is past a limit. */
  add(text: Uint8Array): void {
    let [values, depth, inString, at] = [this.#values, this.#depth, this.#inString, this.#skip];
    for (; at < text.length && depth <= MAX_NESTING; at++) {
      const byte = text[at] as number;
      if (byte === 0x22) inString = !inString;
      else if (inString) at += byte === 0x5c ? 1 : 0;
      else if (byte === 0x2c) values++;
      else if (byte === 0x5d || byte === 0x7d) depth--;
      else if (byte === 0x5b || byte === 0x7b) {
        values++;
        depth++;
      }
    }
    [this.#values, this.#depth, this.#inString, this.#skip] = [values, depth, inString, at - text.length];
    if (depth > MAX_NESTING) {
      throw new Refusal("too-large", `The body is nested more than ${formatNumber(MAX_NESTING)} deep.`);
    }
    if (values > this.#maxValues) {
      throw new Refusal(
        "too-large",
        `The body holds more than ${formatNumber(this.#maxValues)} values. Send less at once.`,
      );
    }
  }
}
