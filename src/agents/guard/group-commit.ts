import { setImmediate } from "node:timers/promises";

/** Opens a transaction for some keys, runs the work in it, and commits. */
export type Transact<Round> = (keys: readonly string[], work: (round: Round) => Promise<void>) => Promise<void>;

interface Job<Round> {
  readonly key: string;
  work(round: Round): Promise<unknown>;
  resolve(result: unknown): void;
  fail(error: unknown): void;
}

const MAX_JOBS_PER_COMMIT = 256;

/** Jobs that arrive together run in turn in one transaction, and share its one write to the disk. */
export class GroupCommit<Round> {
  readonly #transact: Transact<Round>;
  readonly #queue: Job<Round>[] = [];
  #draining: Promise<void> | undefined;

  constructor(transact: Transact<Round>) {
    this.#transact = transact;
  }

  /** A job that throws fails alone, so it must throw before it changes anything. */
  run<Result>(key: string, work: (round: Round) => Promise<Result>): Promise<Result> {
    return new Promise((resolve, fail) => {
      this.#queue.push({ key, work, resolve, fail });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    do {
      // Lets the requests that are already on the sockets join.
      await setImmediate();
      const jobs = this.#queue.splice(0, MAX_JOBS_PER_COMMIT);
      const answers: (() => void)[] = [];
      try {
        await this.#transact(
          jobs.map(({ key }) => key),
          async (round) => {
            for (const { work, resolve, fail } of jobs) {
              try {
                const result = await work(round);
                answers.push(() => resolve(result));
              } catch (error) {
                answers.push(() => fail(error));
              }
            }
          },
        );
        for (const answer of answers) answer();
      } catch (error) {
        for (const job of jobs) job.fail(error);
      }
    } while (this.#queue.length > 0);
    this.#draining = undefined;
  }
}
