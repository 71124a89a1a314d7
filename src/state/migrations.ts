import type { Kysely, Migration } from "kysely";
import { createTokenTables } from "../access/tokens.ts";
import { createAgentTables } from "../agents/tables.ts";
import { createAlertTables } from "../alerts/tables.ts";
import { createAlarmTables } from "../health/alarms.ts";
import { createRecapTables } from "../incidents/past/table.ts";
import { createNotifyTables } from "../notify/tables.ts";
import { createRunTables } from "../policy/runs.ts";
import { createReplicaTables } from "../replicas/tables.ts";
import { createAgentBatchTables } from "../telemetry/clickhouse/agent-batches.ts";
import { createIncidentTables } from "./incident-tables.ts";

const FIRST_FORMAT = [
  createAlertTables,
  createIncidentTables,
  createRecapTables,
  createRunTables,
  createAlarmTables,
  createAgentTables,
  createAgentBatchTables,
  createNotifyTables,
  createTokenTables,
  createReplicaTables,
];

async function createFirstFormat(db: Kysely<unknown>): Promise<void> {
  for (const createTables of FIRST_FORMAT) await createTables(db);
}

/** In order. The stored format's version is how many have run, so a released one is never edited. */
export const MIGRATIONS: readonly Migration["up"][] = [createFirstFormat];
