import { type Generated, type Kysely, sql } from "kysely";
import { key, required } from "../state/columns.ts";

type JsonText = string;

/** `agent` is always a subject's key. Times are epoch milliseconds, and amounts decimal text. */
export interface AgentTables {
  /** `state` is derived from the agent's events. */
  agents: {
    agent: string;
    state: JsonText | null;
    first_seen: number | null;
    last_seen: number | null;
    guarded_at: number | null;
    profile: JsonText | null;
  };
  ledger: {
    row: Generated<number>;
    id: string;
    /** Its place in the feed, once it has one. */
    position: number | null;
    /** The id that telemetry gives the call, where that is not `id` or the guard saw it too. */
    seen_as: string | null;
    agent: string;
    run_id: string;
    tool: string;
    time: number;
    outcome: string;
    decision: string | null;
    /** When a call that is held or running is given up on. */
    due: number | null;
    data: JsonText;
  };
  model_calls: { position: Generated<number>; id: string; agent: string; run_id: string; time: number; data: JsonText };
  /** Sums of the two tables above, by the hour. */
  agent_hours: { agent: string; hour: number; data: JsonText };
  /** `before` and `after` are running totals, so that any window's use takes two look-ups. */
  budget_charges: { account: string; time: number; before: string; after: string; expires: number };
  cursors: { name: string; position: number };
}

/** For a query that has a shorter index to go by than that of all an agent's calls. */
export const AGENT_UNINDEXED = sql<string>`agent || ''`;

const TIME = "double precision";

export async function createAgentTables({ schema }: Kysely<unknown>): Promise<void> {
  const whenSet = (column: string) => [sql.ref(column), "is not", null] as const;
  const statements = [
    schema
      .createTable("agents")
      .addColumn("agent", "text", key)
      .addColumn("state", "text")
      .addColumn("first_seen", TIME)
      .addColumn("last_seen", TIME)
      .addColumn("guarded_at", TIME)
      .addColumn("profile", "text"),
    schema
      .createTable("ledger")
      .addColumn("row", "integer", (column) => column.primaryKey().autoIncrement())
      .addColumn("id", "text", (column) => column.notNull().unique())
      .addColumn("position", "bigint")
      .addColumn("seen_as", "text")
      .addColumn("agent", "text", required)
      .addColumn("run_id", "text", required)
      .addColumn("tool", "text", required)
      .addColumn("time", TIME, required)
      .addColumn("outcome", "text", required)
      .addColumn("decision", "text")
      .addColumn("due", TIME)
      .addColumn("data", "text", required),
    ...["position", "seen_as", "due"].map((column) =>
      schema
        .createIndex(`ledger_by_${column}`)
        .on("ledger")
        .column(column)
        .where(...whenSet(column)),
    ),
    schema.createIndex("ledger_by_time").on("ledger").column("time"),
    schema.createIndex("ledger_by_agent").on("ledger").columns(["agent", "time"]),
    schema.createIndex("ledger_by_run").on("ledger").columns(["run_id", "time"]),
    schema
      .createTable("model_calls")
      .addColumn("position", "integer", (column) => column.primaryKey().autoIncrement())
      .addColumn("id", "text", (column) => column.notNull().unique())
      .addColumn("agent", "text", required)
      .addColumn("run_id", "text", required)
      .addColumn("time", TIME, required)
      .addColumn("data", "text", required),
    schema.createIndex("model_calls_by_agent").on("model_calls").columns(["agent", "time"]),
    schema.createIndex("model_calls_by_time").on("model_calls").column("time"),
    schema.createIndex("model_calls_by_run").on("model_calls").column("run_id"),
    schema
      .createTable("agent_hours")
      .addColumn("agent", "text", required)
      .addColumn("hour", TIME, required)
      .addColumn("data", "text", required)
      .addPrimaryKeyConstraint("agent_hours_key", ["hour", "agent"]),
    schema
      .createTable("budget_charges")
      .addColumn("account", "text", required)
      .addColumn("time", TIME, required)
      .addColumn("before", "text", required)
      .addColumn("after", "text", required)
      .addColumn("expires", TIME, required)
      .addPrimaryKeyConstraint("budget_charges_key", ["account", "time"]),
    schema.createIndex("budget_charges_by_expiry").on("budget_charges").column("expires"),
    schema.createTable("cursors").addColumn("name", "text", key).addColumn("position", "bigint", required),
  ];
  for (const statement of statements) await statement.execute();
}
