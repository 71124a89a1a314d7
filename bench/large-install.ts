import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import { Book } from "../src/agents/ledger/book.ts";
import type { LedgerEntry } from "../src/agents/ledger/entry.ts";
import { parseConfig } from "../src/config/load.ts";
import { DAY, HOUR, SECOND, toInstant } from "../src/core/time.ts";
import { type Server, serve } from "../src/server/serve.ts";
import { setCursor } from "../src/state/cursors.ts";
import { openState, type StateDatabase } from "../src/state/database.ts";
import { Journal } from "../src/state/journal.ts";
import { exportLine, type Item, nanos } from "./outages/otlp.ts";
import { recordPastIncidents } from "./past-incidents.ts";

/** A month in the life of a large install, which ends in the middle of an outage. */

export const TOKEN = "benchmark-administrator-token";
export const NOW = Date.parse("2027-03-01T12:00:00Z");

const [SERVICES, AGENTS, INCIDENTS] = [180, 20, 10_000];
const [HOURS, CALLS_PER_HOUR] = [715, 1400];
const [BUCKET, HEALTHY_BUCKETS, FAILING_BUCKETS, REQUESTS_PER_BUCKET] = [30 * SECOND, 20, 6, 12];
const BROKEN = 100;

const resources = Array.from({ length: SERVICES }, (_, index) => ({
  "service.name": `service-${index}`,
  "deployment.environment.name": "prod",
}));

/** Seeding is done once: a folder that holds a finished one is served as it is. */
export async function serveLargeInstall(dataDir: string): Promise<Server> {
  const finished = join(dataDir, "seeded");
  const seeded = existsSync(finished);
  let now = seeded ? NOW : NOW - (HEALTHY_BUCKETS + FAILING_BUCKETS) * BUCKET;
  if (!seeded) await seedState(dataDir);
  const server = await serve({
    host: "127.0.0.1",
    port: 0,
    dataDir,
    config: parseConfig("{}", "nightdesk.yaml", {}),
    tokens: { administrator: TOKEN },
    clock: () => now,
    log: console.error,
  });
  const { telemetry, desk } = server.nightdesk;
  while (now < NOW) {
    const body = Buffer.from(exportLine("traces", trafficAt(now)));
    await telemetry.ingest({ signal: "traces", encoding: "json", gzip: false, body, authenticated: true });
    now += BUCKET;
    await desk.watch();
    await desk.wake();
    await desk.idle();
  }
  await writeFile(finished, "");
  return server;
}

async function seedState(dataDir: string): Promise<void> {
  await rm(dataDir, { recursive: true, force: true });
  await mkdir(dataDir, { recursive: true });
  const db = await openState(join(dataDir, "state.sqlite"));
  await recordPastIncidents(db, INCIDENTS, { from: NOW - 29 * DAY, to: NOW - HOUR });
  // An install of this age has long since sent its own telemetry about them.
  for (const name of ["store journal", "read-back"]) await setCursor(db, name, await new Journal(db).head());
  await db.transaction().execute(seedLedger);
  await db.destroy();
}

/** Writes the last hour as the product does, and copies it back in time. */
async function seedLedger(db: StateDatabase): Promise<void> {
  const book = new Book(db);
  for (let index = 0; index < CALLS_PER_HOUR; index++) book.put(callOf(index));
  await book.save();
  const hours = sql`with recursive hours(n, ms) as (
    select ${HOURS - 1}, ${(HOURS - 1) * HOUR} union all select n - 1, ms - ${HOUR} from hours where n > 1)`;
  const [id, run] = [sql`cast(n as integer) || '-' || id`, sql`cast(n as integer) || '-' || run_id`];
  await sql`${hours} insert into agent_hours select agent, hour - ms, data from hours, agent_hours`.execute(db);
  await sql`${hours} insert into ledger (id, agent, run_id, tool, time, outcome, decision, data)
    select ${id}, agent, ${run}, tool, time - ms, outcome, decision, json_set(data, '$.id', ${id}, '$.runId', ${run},
      '$.time', time - ms, '$.at', strftime('%Y-%m-%dT%H:%M:%fZ', (time - ms) / 1000, 'unixepoch'))
    from hours cross join ledger`.execute(db);
}

function callOf(index: number): LedgerEntry {
  const run = Math.floor(index / 5);
  const time = NOW - HOUR + Math.floor((index * HOUR) / CALLS_PER_HOUR);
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
function trafficAt(from: number): Item[] {
  const callerOf = (index: number): number => Math.floor((index - 1) / 4);
  const failing = new Set<number>();
  if (from >= NOW - FAILING_BUCKETS * BUCKET) for (let at = BROKEN; at >= 0; at = callerOf(at)) failing.add(at);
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
