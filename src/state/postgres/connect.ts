import pg from "pg";
import { messageOf, Refusal } from "../../core/errors.ts";
import { SECOND } from "../../core/time.ts";
import { unescapeText } from "./text.ts";

export const SCHEMA = "nightdesk";

/** The server ends a transaction whose replica has gone quiet, so a frozen one cannot keep the others waiting. */
const SESSION = `
  set search_path = ${SCHEMA};
  set default_transaction_isolation = 'read committed';
  set idle_in_transaction_session_timeout = '5s';
  set lock_timeout = '10s';
  set statement_timeout = '60s'`;

const { INT8, NUMERIC, TEXT } = pg.types.builtins;

/** `patienceMs` bounds a query whose answer the network has lost. */
export function openPool(url: string, max: number, patienceMs = 70 * SECOND): pg.Pool {
  const types = new pg.TypeOverrides();
  for (const number of [INT8, NUMERIC]) types.setTypeParser(number, Number);
  types.setTypeParser(TEXT, unescapeText);
  // A connection that breaks fails its next query, which is where it is reported.
  const ignore = (): void => {};
  return new pg.Pool({
    connectionString: url,
    application_name: "nightdesk",
    max,
    query_timeout: patienceMs,
    types,
    keepAlive: true,
    keepAliveInitialDelayMillis: 5 * SECOND,
    connectionTimeoutMillis: 15 * SECOND,
    idleTimeoutMillis: 60 * SECOND,
    onConnect: (client) => client.on("error", ignore).query(SESSION),
  }).on("error", ignore);
}

/** Connections, the server's resources, shutdowns and timeouts, a standby, and the two waits that `SESSION` limits. */
const PASSING = /^(08|53|57|25006|25P03|55P03)/;

/** What a retry may mend becomes a "busy" `Refusal`. */
export function explain(error: unknown): never {
  if (error instanceof pg.DatabaseError && !PASSING.test(error.code ?? "")) throw error;
  const cause = error instanceof AggregateError ? error.errors[0] : error;
  throw new Refusal("busy", `PostgreSQL is not available: ${messageOf(cause)}`);
}
