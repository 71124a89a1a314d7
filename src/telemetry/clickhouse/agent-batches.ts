import type { Kysely } from "kysely";

/** The order in which batches of agent spans reached ClickHouse, which keeps no order of commits itself. */
export interface AgentBatchTables {
  span_batches: {
    /** The position of its last span. */
    last: number;
    size: number;
    store: string;
    batch: string;
    time: number;
  };
}

export async function createAgentBatchTables(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable("span_batches")
    .addColumn("last", "bigint", (column) => column.primaryKey())
    .addColumn("size", "integer", (column) => column.notNull())
    .addColumn("store", "text", (column) => column.notNull())
    .addColumn("batch", "text", (column) => column.notNull().unique())
    .addColumn("time", "bigint", (column) => column.notNull())
    .execute();
}
