import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import { Book } from "../../src/agents/ledger/book.ts";
import type { LedgerEntry } from "../../src/agents/ledger/entry.ts";
import { parseConfig } from "../../src/config/load.ts";
import { DAY, floorTo, HOUR, SECOND, toInstant } from "../../src/core/time.ts";
import { serve } from "../../src/server/serve.ts";
import { setCursor } from "../../src/state/cursors.ts";
import { openState, type StateDatabase } from "../../src/state/database.ts";
import { Journal } from "../../src/state/journal.ts";
import { exportLine, type Item, nanos } from "../outages/otlp.ts";
import { recordPastIncidents } from "./past-incidents.ts";

/** An install with a past: resolved incidents, and the ledger of twenty agents. */
export interface Install {
  readonly incidents: number;
  readonly hours: number;
}

export const INSTALLS: Readonly<Record<string, Install>> = {
  "1,000 incidents and 10,000 calls": { incidents: 1000, hours: 70 },
  "10,000 incidents and 100,000 calls": { incidents: 10_000, hours: 700 },
};

const [SERVICES, AGENTS, CALLS_PER_HOUR] = [180, 20, 143];
const [BUCKET, HEALTHY_BUCKETS, FAILING_BUCKETS, REQUESTS_PER_BUCKET] = [30 * SECOND, 20, 6, 12];
const BROKEN = 100;

const resources = Array.from({ length: SERVICES }, (_, index) => ({
  "service.name": `service-${index}`,
  "deployment.environment.name": "prod",
}));

/** Has 180 services watched up to `end`, when they are in the middle of an outage. */
export async function seedOutage(dataDir: string, end: number): Promise<void> {
  let now = end - (HEALTHY_BUCKETS + FAILING_BUCKETS) * BUCKET;
  const server = await serve({
    host: "127.0.0.1",
    port: 0,
    dataDir,
    config: parseConfig("{}", "nightdesk.yaml", {}),
    tokens: {},
    clock: () => now,
    log: console.error,
  });
  const { telemetry, desk } = server.nightdesk;
  while (now < end) {
    const body = Buffer.from(exportLine("traces", trafficAt(now, end)));
    await telemetry.ingest({ signal: "traces", encoding: "json", gzip: false, body, authenticated: true });
    now += BUCKET;
    await desk.watch();
    await desk.wake();
    await desk.idle();
  }
  await server.close();
}

export async function seedState(dataDir: string, { incidents, hours }: Install, end: number): Promise<void> {
  await mkdir(dataDir, { recursive: true });
  const db = await openState(join(dataDir, "state.sqlite"));
  await recordPastIncidents(db, incidents, { from: end - 29 * DAY, to: end - HOUR });
  // An install of this age has long since sent its own telemetry about them.
  for (const name of ["store journal", "read-back"]) await setCursor(db, name, await new Journal(db).head());
  await db.transaction().execute((transaction) => seedLedger(transaction, hours, floorTo(end, HOUR)));
  await db.destroy();
}

/** Writes the last hour as the product does, and copies it back in time. */
async function seedLedger(db: StateDatabase, count: number, end: number): Promise<void> {
  const book = new Book(db);
  for (let index = 0; index < CALLS_PER_HOUR; index++) book.put(callOf(index, end));
  await book.save();
  const hours = sql`with recursive hours(n, ms) as (
    select ${count - 1}, ${(count - 1) * HOUR} union all select n - 1, ms - ${HOUR} from hours where n > 1)`;
  const [id, run] = [sql`cast(n as integer) || '-' || id`, sql`cast(n as integer) || '-' || run_id`];
  await sql`${hours} insert into agent_hours select agent, hour - ms, data from hours, agent_hours`.execute(db);
  await sql`${hours} insert into ledger (id, agent, run_id, tool, time, outcome, decision, data)
    select ${id}, agent, ${run}, tool, time - ms, outcome, decision, json_set(data, '$.id', ${id}, '$.runId', ${run},
      '$.time', time - ms, '$.at', strftime('%Y-%m-%dT%H:%M:%fZ', (time - ms) / 1000, 'unixepoch'))
    from hours cross join ledger`.execute(db);
}

function callOf(index: number, end: number): LedgerEntry {
  const run = Math.floor(index / 5);
  const time = end - HOUR + Math.floor((index * HOUR) / CALLS_PER_HOUR);
  const refunds = index % 5 === 4;
  const order = { order: `order-${run}`, customer: `customer-${run % 97}` };
  return {
    ...{ id: `call-${index}`, callId: `${index}`, runId: `run-${run}`, time, at: toInstant(time), durationMs: 40 },
    agent: { subject: `agent-${run % AGENTS}`, environment: "prod", namespace: "" },
    service: `service-${SERVICES - 1 - (run % AGENTS)}`,
    tool: refunds ? "issue_refund" : "get_order",
    effect: refunds ? "side-effect" : "read",
    basis: "name",
    args: order,
    result: { ...order, status: "delivered", note: "Left with a neighbour. ".repeat(6) },
    value: refunds ? { amount: `${10 + (run % 90)}.5`, currency: "USD" } : undefined,
    outcome: "ok",
    guard: { decision: "allow", reasons: [], enforced: true },
    ...{ reversible: false, broke: [], authenticated: true },
  };
}

/** Each service calls four others. Towards the end one fails, and with it every service above it. */
function trafficAt(from: number, end: number): Item[] {
  const callerOf = (index: number): number => Math.floor((index - 1) / 4);
  const failing = new Set<number>();
  if (from >= end - FAILING_BUCKETS * BUCKET) for (let at = BROKEN; at >= 0; at = callerOf(at)) failing.add(at);
  const spanId = (id: number): string => id.toString(16).padStart(16, "0");
  return Array.from({ length: REQUESTS_PER_BUCKET }, (_, request) => from + request * 2 * SECOND).flatMap((start) =>
    resources.map((resource, index) => ({
      resource,
      json: {
        traceId: start.toString(16).padStart(32, "0"),
        spanId: spanId(index + 1),
        parentSpanId: index > 0 ? spanId(callerOf(index) + 1) : "",
        name: "POST /work",
        kind: 2,
        startTimeUnixNano: nanos(start),
        endTimeUnixNano: nanos(start + 20 + 200 / (index + 1) + (start % 7)),
        status: { code: failing.has(index) ? 2 : 0 },
      },
    })),
  );
}
