import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  createDistributed,
  createTable,
  FORMAT_VERSION,
  shardKeyOf,
  TABLES,
  ttlOf,
} from "../../../src/telemetry/clickhouse/schema.ts";
import type { TestClickHouse } from "../../support/clickhouse.ts";

/**
 * Two shards in one engine, which cannot listen on a port. Both are the same local table, and a row filter shows each
 * only the rows that its key sends there. So queries are split and merged as on a cluster, with no network.
 */

const DATABASE = "sharded";

/** The engine's configuration file. It takes a shard with its own port for itself, and never connects to it. */
export function twoShardsConfig(): string {
  const folder = mkdtempSync(join(tmpdir(), "nightdesk-shards-"));
  const file = join(folder, "config.xml");
  const shard = "<shard><replica><host>127.0.0.1</host><port>1</port></replica></shard>";
  const filters = TABLES.map(
    (table) => `<${table}_local><filter>shardNum() IN (0, 1 + ${shardKeyOf(table)} % 2)</filter></${table}_local>`,
  );
  const user = `<no_password/><profile>default</profile><quota>default</quota>
    <databases><${DATABASE}>${filters.join("")}</${DATABASE}></databases>`;
  writeFileSync(
    file,
    `<clickhouse>
      <tcp_port>1</tcp_port><remote_servers><${DATABASE}>${shard}${shard}</${DATABASE}></remote_servers>
      <users_config>${file}</users_config><users><default>${user}</default></users>
      <profiles><default/></profiles><quotas><default/></quotas>
    </clickhouse>`,
  );
  return file;
}

/** The tables of a Replicated database, less their replication. Gives the connection string. */
export async function shardedDatabase(clickhouse: TestClickHouse, bucketMs: number, retention): Promise<string> {
  const server = new URL("/", clickhouse.newDatabase()).href;
  const url = server + DATABASE;
  await clickhouse.query(server, `CREATE DATABASE ${DATABASE}`);
  await clickhouse.query(url, `CREATE VIEW nightdesk_store AS SELECT ${FORMAT_VERSION}, ${bucketMs}, 'shards'`);
  for (const table of TABLES) {
    await clickhouse.query(url, createTable(table, retention, true).replace("Replicated", ""));
    const distributed = createDistributed(table).replace(/\{\w+:String\}/g, `'${DATABASE}'`);
    await clickhouse.query(url, `${distributed} COMMENT '${ttlOf(table, retention)}'`);
  }
  return url;
}
