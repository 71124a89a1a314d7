import type { Kysely } from "kysely";
import { key, required } from "../state/columns.ts";

type JsonText = string;

/** What one process keeps in memory or on its disk, and replicas must share. An embedded install leaves them empty. */
export interface ReplicaTables {
  /** What the replica that runs detection last found. `version` changes with `data`. */
  bulletins: { name: string; version: string; data: JsonText };
  /** Posted changes, where there is no shared telemetry store. */
  changes: { id: string; time: number; data: JsonText };
  /** The most that each model call under way can cost. */
  model_reservations: { id: string; owner: string; time: number; data: JsonText };
}

export async function createReplicaTables({ schema }: Kysely<unknown>): Promise<void> {
  const statements = [
    schema
      .createTable("bulletins")
      .addColumn("name", "text", key)
      .addColumn("version", "text", required)
      .addColumn("data", "text", required),
    schema
      .createTable("changes")
      .addColumn("id", "text", key)
      .addColumn("time", "double precision", required)
      .addColumn("data", "text", required),
    schema.createIndex("changes_by_time").on("changes").column("time"),
    schema
      .createTable("model_reservations")
      .addColumn("id", "text", key)
      .addColumn("owner", "text", required)
      .addColumn("time", "double precision", required)
      .addColumn("data", "text", required),
  ];
  for (const statement of statements) await statement.execute();
}
