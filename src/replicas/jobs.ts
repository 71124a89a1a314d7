import { hash, randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { sql } from "kysely";
import type pg from "pg";
import PgBoss from "pg-boss";
import { underLease } from "../core/lease.ts";
import { type Loop, steadily } from "../core/repeat.ts";
import { SECOND } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import { explain, openPool } from "../state/postgres/connect.ts";
import { JOBS, JOBS_SCHEMA, JobLease, LEASE_MS, type Offer } from "./job-lease.ts";
import { type OpenQueue, Running, type Work } from "./queue.ts";

const QUEUES = ["duties", "steps"] as const;
type QueueName = (typeof QUEUES)[number];

/** Noted on each job that lasts, for whoever wants to know which replica has what. */
const HOLDER = { host: hostname(), pid: process.pid };
const RENEW_EVERY_MS = LEASE_MS / 5;
const TERMS = { expireInSeconds: LEASE_MS / SECOND, retryLimit: 2 ** 30 };
/** Beyond its own offers, a fetch takes some that others left. */
const SPARE = 10;

/**
 * Hands out work through pg-boss. A key has one job at most, which is deleted when the work ends. If its replica
 * stops renewing it, pg-boss expires it and hands it to another.
 */
export class Jobs {
  readonly #pool: pg.Pool;
  readonly #boss: PgBoss;
  readonly #db: StateDatabase;
  readonly #onError: (error: unknown) => void;
  readonly #leases = new Map<JobLease, string>();
  #renewing: Loop | undefined;

  /** Connections of its own, so that no slow read or queued write can cost a lease. */
  constructor(url: string, db: StateDatabase, onError: (error: unknown) => void) {
    this.#pool = openPool(url, 2, LEASE_MS);
    const executeSql = (text: string, values: unknown[] = []): Promise<pg.QueryResult> => this.#query(text, values);
    this.#boss = new PgBoss({ db: { executeSql }, schema: JOBS_SCHEMA, supervise: false, schedule: false });
    this.#db = db;
    this.#onError = onError;
  }

  async start(): Promise<void> {
    // Under the write lock, because two replicas that create one queue together can deadlock.
    await this.#db.transaction().execute(async (db) => {
      await sql`set local idle_in_transaction_session_timeout = ${sql.lit(LEASE_MS)}`.execute(db);
      await this.#boss.start();
      for (const name of QUEUES) await this.#boss.createQueue(name);
    });
    this.#renewing = steadily(() => this.#renew(), RENEW_EVERY_MS, this.#onError);
  }

  queue(name: QueueName): OpenQueue {
    return (work) => {
      const running = new Running(this.#onError);
      const offers = new Running(() => {});
      const offer = async (keys: readonly string[]): Promise<void> => {
        const jobs = keys.map((key) => ({ name, id: idOf(key), data: { key, nonce: randomUUID() }, ...TERMS }));
        await this.#boss.insert(jobs);
        const askedAt = performance.now();
        const batchSize = keys.length + SPARE;
        const fetched = await this.#boss.fetch<Offer>(name, { batchSize, includeMetadata: true });
        // The last holder may be in the middle of a commit, which the next must see.
        if (fetched.some(({ retryCount }) => retryCount > 0)) await this.#db.transaction().execute(async () => {});
        for (const job of fetched) {
          const lease = new JobLease(job, askedAt);
          this.#leases.set(lease, job.id);
          running.start(job.data.key, () => this.#run(lease, job.data.key, work));
        }
      };
      return {
        // In turn, so that none resolves while another has fetched its jobs and not yet begun them.
        offer: (keys) =>
          new Promise((resolve, reject) =>
            offers.start(name, async () => {
              // In one order, or two replicas' inserts could deadlock.
              const free = keys.filter((key) => !running.has(key)).sort();
              await (free.length > 0 ? offer(free) : Promise.resolve()).then(resolve, reject);
            }),
          ),
        async idle() {
          await offers.idle();
          await running.idle();
        },
      };
    };
  }

  async close(): Promise<void> {
    await this.#renewing?.stop();
    await this.#boss.stop({ graceful: false });
    await this.#pool.end();
  }

  async #run(lease: JobLease, key: string, work: Work): Promise<void> {
    try {
      await underLease(lease, () => work(key, lease.lost));
    } finally {
      this.#leases.delete(lease);
      // If this fails, the job expires instead.
      await this.#query(`delete from ${JOBS} where ${lease.row}`).catch(() => {});
    }
  }

  /** The pg-boss that runs on Node 20 has no call that extends a job, so its start is moved up. */
  async #renew(): Promise<void> {
    const held = [...this.#leases].filter(([lease]) => lease.isHeld());
    const askedAt = performance.now();
    const rows = ["false", ...held.map(([lease]) => lease.row)].join(" or ");
    const renewed = await this.#query(`update ${JOBS} set started_on = now(), output = $1 where ${rows} returning id`, [
      HOLDER,
    ]);
    const ids = new Set(renewed.rows.map(({ id }) => id));
    for (const [lease, id] of held) {
      if (ids.has(id)) lease.renewed(askedAt);
      else lease.lose();
    }
    await this.#boss.expire();
  }

  #query(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    return this.#pool.query(text, values).catch(explain);
  }
}

/** The job's primary key, so that offering a key twice makes one job. PostgreSQL takes 32 hex digits as a UUID. */
function idOf(key: string): string {
  return hash("sha256", key).slice(0, 32);
}
