import { sql } from "kysely";
import type pg from "pg";
import { type Loop, steadily } from "../core/repeat.ts";
import { SECOND } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import { explain, openPool } from "../state/postgres/connect.ts";
import { CHANNEL } from "../state/postgres/open.ts";
import { LEASE_MS } from "./job-lease.ts";

const NAME = "nightdesk replica";
/** The server drops the connection of a replica that has gone quiet, which then no longer counts. */
const JOIN = `set application_name = '${NAME}'; set idle_session_timeout = ${LEASE_MS}; listen ${CHANNEL}`;
const COUNT = `select count(*) from pg_stat_activity where application_name = '${NAME}' and datname = current_database()`;

/** For a command that is no replica itself. */
export async function replicasOn(db: StateDatabase): Promise<number> {
  return (await sql.raw<{ count: number }>(COUNT).execute(db)).rows[0]?.count ?? 0;
}

/** A replica's standing connection, by which it hears of the others' commits and is counted among them. */
export class Presence {
  readonly #pool: pg.Pool;
  readonly #onNews: () => void;
  #client: pg.PoolClient | undefined;
  #count = 1;
  #checking: Loop | undefined;

  constructor(url: string, onNews: () => void) {
    this.#pool = openPool(url, 1, LEASE_MS);
    this.#onNews = onNews;
  }

  async start(onError: (error: unknown) => void): Promise<void> {
    await this.#check();
    this.#checking = steadily(() => this.#check(), SECOND, onError);
  }

  /** How many replicas were running a second ago, this one included. */
  count(): number {
    return this.#count;
  }

  async close(): Promise<void> {
    await this.#checking?.stop();
    this.#drop();
    await this.#pool.end();
  }

  async #check(): Promise<void> {
    try {
      if (!this.#client) {
        this.#client = await this.#pool.connect();
        await this.#client.on("notification", this.#onNews).query(JOIN);
        // Nothing was heard while there was no connection.
        this.#onNews();
      }
      this.#count = (await this.#client.query(COUNT)).rows[0].count;
    } catch (error) {
      this.#drop();
      explain(error);
    }
  }

  #drop(): void {
    this.#client?.release(true);
    this.#client = undefined;
  }
}
