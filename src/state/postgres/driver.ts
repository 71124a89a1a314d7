import type { CompiledQuery, DatabaseConnection, Driver, QueryResult, TransactionSettings } from "kysely";
import type pg from "pg";
import { currentLease, requireLease } from "../../core/lease.ts";
import { explain, openPool } from "./connect.ts";
import { escapeText } from "./text.ts";

const READERS = 5;
/** "nd" in ASCII. Advisory locks belong to one database. */
const WRITE_LOCK = 0x6e64;
const IS_WRITE = /^\s*(insert|update|delete)\b/i;

/** For a holder that stopped halfway through a message, where none of the server's timeouts applies. */
const EVICT = `
  select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
  where locktype = 'advisory' and objid = ${WRITE_LOCK} and granted and datname = current_database()
    and wait_event_type = 'Client' and state_change < now() - interval '8s' and application_name = 'nightdesk'`;

interface Pools {
  readonly readers: pg.Pool;
  /** One connection, so that a replica has at most one place in the queue for the lock. */
  readonly writer: pg.Pool;
}

/** Takes a connection only once it is known to be for a read or a write. */
class Session implements DatabaseConnection {
  readonly #pools: Pools;
  #client: pg.PoolClient | undefined;

  constructor(pools: Pools) {
    this.#pools = pools;
  }

  async begin({ accessMode }: TransactionSettings): Promise<void> {
    const { readers, writer } = this.#pools;
    const reads = accessMode === "read only";
    this.#client = await (reads ? readers : writer).connect().catch(explain);
    try {
      if (reads) await this.#client.query("begin isolation level repeatable read read only").catch(explain);
      else await this.#lock(this.#client);
    } catch (error) {
      await this.rollback();
      throw error;
    }
  }

  async executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    const writes = IS_WRITE.test(query.sql);
    if (writes && !this.#client) return this.#writeAlone(query);
    const values = query.parameters.map((value) => (typeof value === "string" ? escapeText(value) : value));
    const { rows = [], rowCount } = await (this.#client ?? this.#pools.readers).query(query.sql, values).catch(explain);
    return { rows, numAffectedRows: writes ? BigInt(rowCount ?? 0) : undefined };
  }

  streamQuery(): never {
    throw new Error("The state is read in pages, not streams.");
  }

  async commit(): Promise<void> {
    const result = await this.#client?.query("commit").catch(explain);
    if (result?.command !== "COMMIT") throw new Error("The transaction was undone, because a statement in it failed.");
    this.#release(false);
    // A replica that froze while it recorded an intent must not go on to act on it.
    requireLease();
  }

  /** Never throws, which would hide the cause. Closing a connection undoes its transaction too. */
  async rollback(): Promise<void> {
    const failure = await this.#client?.query("rollback").catch((error: Error) => error);
    this.#release(failure instanceof Error);
  }

  async #lock(client: pg.PoolClient): Promise<void> {
    const lease = currentLease();
    const begun: unknown = await client
      .query(`begin; select pg_advisory_xact_lock(${WRITE_LOCK}); ${lease?.proof ?? ""}`)
      .catch(async (error) => {
        if (error.code === "55P03") await this.#pools.readers.query(EVICT).catch(explain);
        return explain(error);
      });
    if ((begun as pg.QueryResult[]).at(-1)?.rowCount === 0) lease?.lose();
    requireLease();
  }

  async #writeAlone<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    await this.begin({});
    try {
      const result = await this.executeQuery<Row>(query);
      await this.commit();
      return result;
    } finally {
      await this.rollback();
    }
  }

  #release(isBroken: boolean): void {
    this.#client?.release(isBroken);
    this.#client = undefined;
  }
}

/**
 * Writes run one at a time across all replicas, as they do in SQLite, under one advisory lock. That keeps cursors in
 * commit order, the audit chain linear and budgets exact. Reads take no lock.
 */
export function stateDriver(url: string): Driver {
  const pools = { readers: openPool(url, READERS), writer: openPool(url, 1) };
  return {
    init: async () => {},
    acquireConnection: async () => new Session(pools),
    releaseConnection: async () => {},
    beginTransaction: (session: Session, settings) => session.begin(settings),
    commitTransaction: (session: Session) => session.commit(),
    rollbackTransaction: (session: Session) => session.rollback(),
    destroy: async () => void (await Promise.all([pools.readers.end(), pools.writer.end()])),
  };
}
