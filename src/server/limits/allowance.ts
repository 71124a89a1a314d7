import { Refusal } from "../../core/errors.ts";

/** What one request holds of an allowance. */
export interface Share {
  /** Throws a `Refusal`, "busy", when there is no room. */
  grow(amount: number): void;
  release(): void;
}

/** Room that senders share. None may hold more than it leaves free, so a flood takes half, and a second one half the rest. */
export class Allowance {
  readonly #held = new Map<string, number>();
  readonly #what: string;
  #free: number;

  /** `what` is the subject of the refusal's sentence. */
  constructor(total: number, what: string) {
    this.#free = total;
    this.#what = what;
  }

  open(sender: string): Share {
    let own = 0;
    const change = (amount: number): void => {
      const held = (this.#held.get(sender) ?? 0) + amount;
      if (amount > 0 && held > this.#free - amount) {
        throw new Refusal("busy", `Too much ${this.#what} from this sender is waiting. Send less at once.`);
      }
      if (held === 0) this.#held.delete(sender);
      else this.#held.set(sender, held);
      this.#free -= amount;
      own += amount;
    };
    return { grow: change, release: () => change(-own) };
  }
}
