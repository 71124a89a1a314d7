import { Refusal } from "../../core/errors.ts";
import type { Environment } from "../../investigate/model/settings.ts";

/** Where the tables are. */
export interface Address {
  /** With the user and password, and no path. */
  readonly url: string;
  readonly database: string;
}

/** ClickHouse's connection string, if one is set. It is a secret, so no message quotes it. */
export function clickHouseUrlIn(environment: Environment): string | undefined {
  return environment.NIGHTDESK_CLICKHOUSE_URL?.trim() || undefined;
}

export function addressOf(connectionString: string): Address {
  const url = URL.parse(connectionString);
  const database = /^\/(\w*)\/?$/.exec(url?.pathname ?? "")?.[1];
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || database === undefined) {
    throw new Refusal(
      "invalid",
      "NIGHTDESK_CLICKHOUSE_URL must look like http://USER:PASSWORD@HOST:8123/DATABASE, or the same with https. Percent-encode the password, and name the database with letters, digits and _.",
    );
  }
  url.pathname = "";
  return { url: url.href, database: database || "nightdesk" };
}
