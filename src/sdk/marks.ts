import { isDeepStrictEqual } from "node:util";
import { v4 as randomId } from "uuid";
import type { SentStep } from "../agents/guard/protocol.ts";
import { toJson } from "./connection.ts";

interface Marked {
  /** The step as it was sent. A tool may change a result after it has returned it. */
  readonly copy: SentStep;
  readonly mark: string;
  /** The run in which the guard last heard it. */
  heardIn?: string;
}

export interface MarkedSteps {
  readonly whole: readonly SentStep[];
  /** With only the mark of each step that the guard has heard. */
  readonly brief: readonly (SentStep | string)[];
  heard(): void;
}

/** Lets a run send each of its steps once, and not with every call. */
export class Marks {
  /** Frameworks make their steps anew for each call, but from the same arguments, which go with the conversation. */
  readonly #byArguments = new WeakMap<object, Marked>();

  on(steps: readonly SentStep[], runId: string): MarkedSteps {
    const marked = steps.map((step) => this.#markOf(step));
    const whole = marked.map(({ copy, mark }) => ({ ...copy, mark }));
    return {
      whole,
      brief: whole.map((step, at) => (marked[at]?.heardIn === runId ? step.mark : step)),
      heard() {
        for (const one of marked) one.heardIn = runId;
      },
    };
  }

  #markOf(step: SentStep): Marked {
    const key = Object(step.args ?? step);
    const known = this.#byArguments.get(key);
    if (known && isDeepStrictEqual(known.copy, step)) return known;
    const copy = JSON.parse(toJson(step));
    // One that holds what JSON lacks, such as a date, equals its copy only as JSON.
    const marked = known && isDeepStrictEqual(known.copy, copy) ? known : { copy, mark: randomId() };
    this.#byArguments.set(key, marked);
    return marked;
  }
}
