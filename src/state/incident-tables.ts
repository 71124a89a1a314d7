import type { Kysely } from "kysely";
import { key, required } from "./columns.ts";

export async function createIncidentTables({ schema }: Kysely<unknown>): Promise<void> {
  const statements = [
    schema
      .createTable("events")
      .addColumn("position", "integer", key)
      .addColumn("stream", "text", required)
      .addColumn("seq", "integer", required)
      .addColumn("type", "text", required)
      .addColumn("at", "text", required)
      .addColumn("actor", "text", required)
      .addColumn("data", "text", required)
      .addColumn("salt", "text", required)
      .addColumn("digest", "text", required)
      .addColumn("hash", "text", required)
      .addColumn("erased_by", "integer")
      .addUniqueConstraint("events_in_sequence", ["stream", "seq"]),
    schema.createIndex("events_by_type").on("events").columns(["type", "at"]),
    schema
      .createTable("evidence")
      .addColumn("id", "text", key)
      .addColumn("stream", "text", required)
      .addColumn("data", "text", required),
    schema.createIndex("evidence_by_stream").on("evidence").column("stream"),
    schema
      .createTable("incidents")
      .addColumn("id", "text", key)
      .addColumn("position", "integer", (column) => column.notNull().unique())
      .addColumn("resolution", "text")
      .addColumn("resolved_at", "text")
      .addColumn("cause", "text", (column) => column.unique())
      .addColumn("due_at", "text")
      .addColumn("summary", "text", required),
    schema.createIndex("incidents_by_resolution").on("incidents").columns(["resolution", "position"]),
    schema.createIndex("incidents_by_end").on("incidents").column("resolved_at"),
    schema.createIndex("incidents_by_due").on("incidents").column("due_at"),
    schema
      .createTable("held_signals")
      .addColumn("key", "text", key)
      .addColumn("incident_id", "text", required)
      .addColumn("origin", "text", required)
      .addColumn("severity", "text", required),
    schema
      .createTable("approvals")
      .addColumn("id", "text", key)
      .addColumn("position", "integer", (column) => column.notNull().unique())
      .addColumn("owner", "text", required)
      .addColumn("status", "text", required)
      .addColumn("data", "text", required),
    schema.createIndex("approvals_by_status").on("approvals").columns(["status", "position"]),
    schema
      .createTable("credentials")
      .addColumn("hash", "text", key)
      .addColumn("kind", "text", required)
      .addColumn("actor", "text", required)
      .addColumn("issuer", "text")
      .addColumn("data", "text", required)
      .addColumn("expires_at", "text", required),
  ];
  for (const statement of statements) await statement.execute();
}
