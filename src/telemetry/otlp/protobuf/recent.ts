const SLOT_BITS = 13;
const SLOTS = 2 ** SLOT_BITS;
const WORDS = 16;
const LONGEST_RECENT = 4 * WORDS;

/**
 * Keys and names repeat endlessly, and recognising their bytes, four at a time, is far cheaper than making a string of
 * them. Each slot keeps what was made of the last text that fell into it.
 */
export class RecentTexts<Made> {
  readonly #make: (text: string) => Made;
  readonly #made: Made[];
  readonly #lengths = new Uint8Array(SLOTS);
  readonly #words = new Int32Array(SLOTS * WORDS);

  constructor(make: (text: string) => Made) {
    this.#make = make;
    this.#made = new Array(SLOTS).fill(make(""));
  }

  /** `view` is of the same bytes. */
  of(bytes: Buffer, view: DataView, start: number, end: number): Made {
    const length = end - start;
    if (length > LONGEST_RECENT || length === 0) return this.#make(bytes.toString("utf8", start, end));
    // The last word overlaps the one before it, or is made up of the first, middle and last bytes.
    const last =
      length >= 4
        ? view.getInt32(end - 4, true)
        : view.getUint8(start) | (view.getUint8(start + (length >> 1)) << 8) | (view.getUint8(end - 1) << 16);
    const whole = (length - 1) >> 2;
    let hash = Math.imul(last ^ length, 0x9e3779b1);
    for (let word = 0; word < whole; word++) {
      hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(start + 4 * word, true), 0x9e3779b1);
    }
    const slot = hash >>> (32 - SLOT_BITS);
    const words = this.#words;
    const first = slot * WORDS;
    if (this.#lengths[slot] === length && words[first + whole] === last) {
      let same = 0;
      while (same < whole && words[first + same] === view.getInt32(start + 4 * same, true)) same++;
      if (same === whole) return this.#made[slot] as Made;
    }
    const made = this.#make(bytes.toString("utf8", start, end));
    for (let word = 0; word < whole; word++) words[first + word] = view.getInt32(start + 4 * word, true);
    words[first + whole] = last;
    this.#lengths[slot] = length;
    this.#made[slot] = made;
    return made;
  }
}
