import type { Kysely } from "kysely";
import type { Instant } from "../core/time.ts";
import { key, required } from "../state/columns.ts";

export interface AlertTables {
  /** The latest occurrence of each outside alert. A lapsed one was never resolved, and is no longer repeated. */
  alerts: { key: string; status: "firing" | "resolved" | "lapsed"; heard_at: Instant; data: string };
}

export async function createAlertTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("alerts")
    .addColumn("key", "text", key)
    .addColumn("status", "text", required)
    .addColumn("heard_at", "text", required)
    .addColumn("data", "text", required)
    .execute();
  await schema.createIndex("alerts_by_status").on("alerts").columns(["status", "heard_at"]).execute();
}
