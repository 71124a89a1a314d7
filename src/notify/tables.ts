import type { Kysely } from "kysely";
import type { Instant } from "../core/time.ts";
import { required } from "../state/columns.ts";

export interface NotifyTables {
  /**
   * What one channel has been told of one topic. The journal holds what there is to tell, so a channel that is down
   * builds up no queue. `since`, `told` and `wanted` are positions in the journal.
   */
  threads: {
    address: string;
    topic: string;
    /** Incidents go before everything else. */
    priority: number;
    since: number;
    told: number;
    wanted: number;
    /** Null when nothing is owed. */
    due_at: Instant | null;
    failures: number;
    /** The channel's own notes, as JSON. */
    memory: string;
  };
}

export async function createNotifyTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("threads")
    .addColumn("address", "text", required)
    .addColumn("topic", "text", required)
    .addColumn("priority", "integer", required)
    .addColumn("since", "integer", required)
    .addColumn("told", "integer", required)
    .addColumn("wanted", "integer", required)
    .addColumn("due_at", "text")
    .addColumn("failures", "integer", required)
    .addColumn("memory", "text", required)
    .addPrimaryKeyConstraint("threads_key", ["topic", "address"])
    .execute();
  await schema.createIndex("threads_by_due").on("threads").columns(["address", "due_at"]).execute();
}
