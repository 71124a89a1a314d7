import { setImmediate, setTimeout } from "node:timers/promises";
import { Refusal } from "../../core/errors.ts";

/** Opens a transaction for some keys, runs the work in it, and commits. */
export type Transact<Round> = (keys: readonly string[], work: (round: Round) => Promise<void>) => Promise<void>;

interface Job<Round> {
  readonly key: string;
  work(round: Round): Promise<unknown>;
  resolve(result: unknown): void;
  fail(error: unknown): void;
}

const MAX_JOBS_PER_COMMIT = 256;
const CROWD = 16;
const LONGEST_GATHER_MS = 4;

/** Jobs that arrive together run in turn in one transaction, and share its one write to the disk. */
export class GroupCommit<Round> {
  readonly #transact: Transact<Round>;
  readonly #queue: Job<Round>[] = [];
  #draining: Promise<void> | undefined;
  /** How many jobs the last commit had. */
  #crowd = 0;

  constructor(transact: Transact<Round>) {
    this.#transact = transact;
  }

  /** A job that refuses its request fails alone, so it must refuse before it changes anything. */
  run<Result>(key: string, work: (round: Round) => Promise<Result>): Promise<Result> {
    return new Promise((resolve, fail) => {
      this.#queue.push({ key, work, resolve, fail });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  /** Lets the requests that are already on the sockets join and, in a crowd, those that keep coming. */
  async #gather(): Promise<void> {
    await setImmediate();
    for (let waitedMs = 0, before = -1; this.#crowd >= CROWD && waitedMs < LONGEST_GATHER_MS; waitedMs++) {
      if (this.#queue.length === before || this.#queue.length >= MAX_JOBS_PER_COMMIT) return;
      before = this.#queue.length;
      await setTimeout(1);
    }
  }

  async #drain(): Promise<void> {
    do {
      await this.#gather();
      const jobs = this.#queue.splice(0, MAX_JOBS_PER_COMMIT);
      this.#crowd = jobs.length;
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
                // Any other error may have come halfway through the job's changes, so nothing is committed.
                if (!(error instanceof Refusal) || error.kind === "busy") throw error;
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
