import type { TokenTables } from "../access/tokens.ts";
import type { AgentTables } from "../agents/tables.ts";
import type { AlertTables } from "../alerts/tables.ts";
import type { Instant } from "../core/time.ts";
import type { Severity } from "../detect/signal.ts";
import type { AlarmTables } from "../health/alarms.ts";
import type { RecapTables } from "../incidents/past/table.ts";
import type { NotifyTables } from "../notify/tables.ts";
import type { RunTables } from "../policy/runs.ts";
import type { ReplicaTables } from "../replicas/tables.ts";
import type { AgentBatchTables } from "../telemetry/clickhouse/agent-batches.ts";

type JsonText = string;

/** `events` and `evidence` are the record. The other tables of incidents and approvals are derived from `events`. */
export interface Tables
  extends AgentTables,
    AgentBatchTables,
    NotifyTables,
    RecapTables,
    ReplicaTables,
    AlarmTables,
    AlertTables,
    RunTables,
    TokenTables {
  events: {
    /** Counts from 1 with no gaps. */
    position: number;
    stream: string;
    seq: number;
    type: string;
    at: Instant;
    actor: string;
    data: JsonText;
    salt: string;
    /** Of the salt and data as they were first written. */
    digest: string;
    /** Links it to the event before. */
    hash: string;
    /** The position of the erasure that last rewrote `data` and `salt`. */
    erased_by: number | null;
  };
  evidence: { id: string; stream: string; data: JsonText };
  incidents: {
    id: string;
    /** The position of its first event, which orders lists. */
    position: number;
    resolution: string | null;
    resolved_at: Instant | null;
    /** The subject that an open incident blames. Unique, so that one cause never has two proposals. */
    cause: string | null;
    /** When it next has work to do. */
    due_at: Instant | null;
    summary: JsonText;
  };
  /** Which incident holds each signal that is firing. The row outlasts a closed incident, so closing sticks. */
  held_signals: { key: string; incident_id: string; origin: string; severity: Severity };
  approvals: { id: string; position: number; owner: string; status: string; data: JsonText };
  credentials: {
    hash: string;
    kind: "link" | "session";
    actor: string;
    issuer: string | null;
    expires_at: Instant;
    data: JsonText;
  };
}
