export interface Figure {
  readonly label: string;
  readonly value: number;
  readonly unit: string;
  /** Its name in the JSON output. */
  readonly key?: string;
}

export interface Round {
  /** Measures two things one after the other. Which of them goes first changes with each round. */
  inTurn<First, Second>(first: () => Promise<First>, second: () => Promise<Second>): Promise<[First, Second]>;
}

/** One piece of work to time. It throws if either side has not stored or decided all that it was sent. */
export interface Case {
  /** Programs that it needs, each with a script of that name in install/. */
  readonly peers?: readonly string[];
  /** One round, which gives the same figures each time. */
  measure(round: Round): Promise<Figure[]>;
}

export function roundOf(number: number): Round {
  return {
    async inTurn(first, second) {
      if (number % 2 === 0) return [await first(), await second()];
      const early = await second();
      return [await first(), early];
    },
  };
}

export async function millisecondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
