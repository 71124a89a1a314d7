import { randomBytes } from "node:crypto";
import { Refusal } from "../../core/errors.ts";
import { formatDuration } from "../../core/format.ts";
import type { Retention } from "../settings.ts";
import type { Address } from "./address.ts";
import { Client } from "./client.ts";
import { createDistributed, createTable, FORMAT_VERSION, storedAs, TABLES, ttlOf } from "./schema.ts";

/** A view of constants. Creating it is atomic, so replicas that start together agree on them. */
const IDENTITY = "nightdesk_store";

export interface Prepared {
  readonly id: string;
  readonly replicated: boolean;
}

/** Creates what is missing and applies the retention. A store that it refuses is left as it was. */
export async function prepare(
  client: Client,
  address: Address,
  bucketMs: number,
  retention: Retention,
): Promise<Prepared> {
  const { database } = address;
  const replicated = (await databaseEngine(address)) === "Replicated";
  const comments = new Map(
    await client.rows<[string, string]>("SELECT name, comment FROM system.tables WHERE database = currentDatabase()"),
  );
  if (!comments.has(IDENTITY)) {
    const taken = TABLES.find((table) => comments.has(table));
    if (taken) {
      throw new Refusal(
        "conflict",
        `The ClickHouse database ${database} has a table ${taken} that is not Nightdesk's. Name a database for Nightdesk alone.`,
      );
    }
    await client.run(`CREATE VIEW IF NOT EXISTS ${IDENTITY}
      AS SELECT ${FORMAT_VERSION} AS format, ${bucketMs} AS bucket_ms, '${randomBytes(8).toString("hex")}' AS id`);
  }
  const id = await checkedId(client, database, bucketMs);
  for (const table of TABLES) {
    const [name, ttl] = [storedAs(table, replicated), ttlOf(table, retention)];
    if (!comments.has(name)) await client.run(createTable(table, retention, replicated));
    else if (comments.get(name) !== ttl) {
      await client.run(`ALTER TABLE ${name} MODIFY TTL ${ttl}`);
      await client.run(`ALTER TABLE ${name} MODIFY COMMENT '${ttl}'`);
    }
    // A Replicated database is also a cluster of the same name.
    if (replicated && !comments.has(table)) await client.run(createDistributed(table), { cluster: database, database });
  }
  return { id, replicated };
}

async function databaseEngine({ url, database }: Address): Promise<string | undefined> {
  const server = new Client({ url, database: "system" });
  try {
    const sql = "SELECT engine FROM system.databases WHERE name = {database:String}";
    const [found] = await server.rows<[string]>(sql, { database });
    if (!found) await server.run("CREATE DATABASE IF NOT EXISTS {database:Identifier}", { database });
    return found?.[0];
  } finally {
    await server.close();
  }
}

async function checkedId(client: Client, database: string, bucketMs: number): Promise<string> {
  const [[format, storedBucketMs, id] = [0, 0, ""]] = await client.rows<[number, number, string]>(
    `SELECT * FROM ${IDENTITY}`,
  );
  const where = `The ClickHouse database ${database}`;
  if (format > FORMAT_VERSION) {
    throw new Refusal("conflict", `${where} was written by a newer Nightdesk. Upgrade, or name another database.`);
  }
  if (storedBucketMs !== bucketMs) {
    throw new Refusal(
      "conflict",
      `${where} has buckets of ${formatDuration(storedBucketMs)}, not ${formatDuration(bucketMs)}. Set the bucket back, or name another database.`,
    );
  }
  return id;
}
