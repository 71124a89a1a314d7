import { entryOf } from "../core/maps.ts";
import { EMPTY_HEAD, type EventRow, type Head, linkOf } from "../state/chain.ts";
import type { Rewrite } from "./events.ts";
import { formatHead } from "./head.ts";

export interface Problem {
  readonly position: number;
  readonly text: string;
}

export interface Verdict {
  readonly intact: boolean;
  readonly entries: number;
  /** Entries whose data was erased in part, each by an erasure that is in the chain. */
  readonly erased: number;
  readonly head: string;
  /** The first few. */
  readonly problems: readonly Problem[];
  readonly problemCount: number;
  /** The guard's sealed rulings. An export holds none. */
  readonly rulings?: { readonly checked: number; readonly expired: number };
}

/** An entry, with the digest of the data that it holds now in place of that data. */
export type Link = Omit<EventRow, "data" | "salt"> & { readonly found: string };

const MOST_PROBLEMS = 50;

/** Checks a chain in one pass. It holds only the earlier heads, and the erasures that lie ahead of where it has got. */
export class ChainCheck {
  readonly #heads = new Map<number, Set<string>>();
  /** By position: the digest that each erasure must turn out to have. */
  readonly #promised = new Map<number, string>();
  /** By position: what erasures say is left of an entry. */
  readonly #remains = new Map<number, Set<string>>();
  readonly #problems: Problem[] = [];
  #problemCount = 0;
  #last: Head = EMPTY_HEAD;
  #entries = 0;
  #erased = 0;

  constructor(heads: readonly Head[]) {
    for (const { position, hash } of heads) if (position > 0) entryOf(this.#heads, position, () => new Set()).add(hash);
  }

  /** An erasure is shown before the entries that it rewrote. It is believed until its own place in the chain. */
  expect({ position, found }: Pick<Link, "position" | "found">, data: string): void {
    if ((this.#promised.get(position) ?? found) !== found) this.#unaccounted(position);
    this.#promised.set(position, found);
    for (const [erased, digest] of entriesIn(data)) {
      if (erased > this.#last.position) entryOf(this.#remains, erased, () => new Set()).add(`${position} ${digest}`);
    }
    if (position <= this.#last.position) this.#unaccounted(position);
  }

  /** Gives whether the entry is sound. */
  add(link: Link): boolean {
    const { position, hash, digest, found, type, erased_by: erasure } = link;
    const before = this.#problemCount;
    const next = this.#last.position + 1;
    if (position > next) {
      const gone = position - next === 1 ? `Entry ${next} was` : `Entries ${next} to ${position - 1} were`;
      this.fault(next, `${gone} removed.`);
    } else if (position < next) this.fault(position, `Entry ${position} is out of place.`);
    else if (linkOf(this.#last.hash, link) !== hash) {
      this.fault(position, `Entry ${position} does not follow from the one before: one of the two was edited.`);
    }

    if (erasure === null ? found !== digest : !this.#remains.get(position)?.has(`${erasure} ${found}`)) {
      this.fault(position, `The data of entry ${position} was edited, or erased with no record of an erasure.`);
    } else if (erasure !== null) this.#erased += 1;
    const promised = this.#promised.get(position);
    if (promised !== undefined && (promised !== digest || type !== "entries.rewritten")) this.#unaccounted(position);
    if ([...(this.#heads.get(position) ?? [])].some((earlier) => earlier !== hash)) {
      this.fault(position, `Entry ${position} is not that of the earlier head: the log up to it was written anew.`);
    }

    for (const pending of [this.#remains, this.#promised, this.#heads]) pending.delete(position);
    if (position >= next) this.#last = { position, hash };
    this.#entries += 1;
    return this.#problemCount === before;
  }

  fault(position: number, text: string): void {
    if (this.#problemCount++ < MOST_PROBLEMS) this.#problems.push({ position, text });
  }

  finish(): Verdict {
    const end = this.#last.position;
    for (const position of this.#promised.keys()) this.#unaccounted(position);
    const furthest = [...this.#heads.keys()].reduce((most, position) => Math.max(most, position), 0);
    if (furthest > end) this.fault(end + 1, `The log was cut: it ends at entry ${end}, and once reached ${furthest}.`);
    return {
      intact: this.#problemCount === 0,
      entries: this.#entries,
      erased: this.#erased,
      head: formatHead(this.#last),
      problems: this.#problems,
      problemCount: this.#problemCount,
    };
  }

  #unaccounted(position: number): void {
    this.fault(position, `Entries say that entry ${position} erased their data, and the chain holds no such erasure.`);
  }
}

/** The text may have been tampered with. It then accounts for nothing. */
function entriesIn(data: string): Rewrite["entries"] {
  try {
    return [...new Map<number, string>(JSON.parse(data).entries)];
  } catch {
    return [];
  }
}
