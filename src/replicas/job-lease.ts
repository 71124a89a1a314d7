import pg from "pg";
import { Refusal } from "../core/errors.ts";
import type { Lease } from "../core/lease.ts";
import { SECOND } from "../core/time.ts";

export const JOBS_SCHEMA = "nightdesk_jobs";
export const JOBS = `${JOBS_SCHEMA}.job`;
export const LEASE_MS = 10 * SECOND;

export interface Offer {
  readonly key: string;
  /** Tells this job from an earlier or later one for the same key. */
  readonly nonce: string;
}

/** A job of pg-boss, for as long as it is active and has not been handed out again. */
export class JobLease implements Lease {
  /** An SQL condition on the job's row. */
  readonly row: string;
  readonly proof: string;
  readonly #key: string;
  readonly #losing = new AbortController();
  #until: number;

  /** `askedAt` is from before the job was fetched, so the lease ends here no later than it does on the server. */
  constructor(job: { name: string; id: string; data: Offer; retryCount: number }, askedAt: number) {
    const [name, id, nonce] = [job.name, job.id, job.data.nonce].map(pg.escapeLiteral);
    const handout = `data->>'nonce' = ${nonce} and retry_count = ${job.retryCount}`;
    this.row = `(name = ${name} and id = ${id} and state = 'active' and ${handout})`;
    this.proof = `select from ${JOBS} where ${this.row}`;
    this.#key = job.data.key;
    this.#until = askedAt + LEASE_MS;
  }

  get lost(): AbortSignal {
    return this.#losing.signal;
  }

  isHeld(): boolean {
    if (performance.now() > this.#until) this.lose();
    return !this.lost.aborted;
  }

  require(): void {
    if (!this.isHeld())
      throw new Refusal("busy", `This replica's lease on "${this.#key}" ran out, so the work is handed out again.`);
  }

  renewed(askedAt: number): void {
    this.#until = askedAt + LEASE_MS;
  }

  lose(): void {
    this.#losing.abort();
  }
}
