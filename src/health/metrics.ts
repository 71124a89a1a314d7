import { collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { SECOND, toInstant } from "../core/time.ts";
import type { IncidentSummary, Phase } from "../incidents/incident.ts";
import type { Nightdesk } from "../nightdesk.ts";
import { freezeOf } from "../policy/freeze.ts";
import { runsUnderWay } from "../policy/runs.ts";
import { openAlarms } from "./alarms.ts";

type Sample = readonly [value: number | boolean, labels?: Record<string, string>];
type Show = (name: string, help: string, samples: readonly Sample[]) => void;

const OPEN: readonly Phase[] = ["investigating", "awaiting-approval", "acting", "verifying", "contained", "escalated"];
/** Gauges that are named as counters, which `promtool` objects to. Each has a twin by type. */
const MISNAMED = ["handles", "requests", "resources"].map((what) => `nodejs_active_${what}_total`);

let ofProcess: Registry | undefined;

/** Node's own are sampled from the first scrape on, so a server that nobody scrapes pays nothing. */
function processMetrics(): Registry {
  if (ofProcess) return ofProcess;
  ofProcess = new Registry();
  collectDefaultMetrics({ register: ofProcess });
  for (const name of MISNAMED) ofProcess.removeSingleMetric(name);
  return ofProcess;
}

/** The text of one scrape. What comes from the state store is left out while that fails. */
export async function scrape(nightdesk: Nightdesk): Promise<string> {
  const { health, detection, connections, clock, onError } = nightdesk;
  const registry = Registry.merge([health.meters.registry, processMetrics()]);
  const show: Show = (name, help, samples) => {
    const labelNames = Object.keys(samples[0]?.[1] ?? {});
    const gauge = new Gauge({ name: `nightdesk_${name}`, help, labelNames, registers: [registry] });
    for (const [value, labels = {}] of samples) gauge.set(labels, Number(value));
  };
  const { status, causes = [] } = health.readiness();
  const isUp = (store: string): boolean => !causes.some(({ part }) => part === store);
  show("ready", "Whether /health answers 200", [[status === "ok"]]);
  show(
    "store_up",
    "Whether a store answers",
    ["state", "telemetry"].map((store) => [isUp(store), { store }]),
  );
  show("detection_lag_seconds", "Age of the last bucket judged", [[(clock() - detection.through()) / SECOND]]);
  const failing = connections.map(
    (one): Sample => [one.state().status === "failing", { name: one.name, role: one.role }],
  );
  if (failing.length > 0) show("integration_failing", "Whether its last use failed", failing);
  if (isUp("state")) await showState(nightdesk, show).catch(onError);
  return registry.metrics();
}

/** These are the same on every replica. */
async function showState({ journal: { db }, clock }: Nightdesk, show: Show): Promise<void> {
  const alarms = await openAlarms(db);
  const rows = await db.selectFrom("incidents").select("summary").where("resolution", "is", null).execute();
  const open = rows.map(({ summary }): IncidentSummary => JSON.parse(summary));
  const pending = await db.selectFrom("approvals").select("id").where("status", "=", "pending").execute();
  const owed = db.selectFrom("threads").select("topic").where("due_at", "is not", null);
  const late = await owed
    .where((where) => where.or([where("failures", ">", 0), where("due_at", "<", toInstant(clock() - 60 * SECOND))]))
    .execute();
  show(
    "alarms",
    "Alarms on Nightdesk's own health that are up",
    ["loop", "step", "source"].map((kind) => [alarms.filter((one) => one.kind === kind).length, { kind }]),
  );
  show(
    "incidents_open",
    "Open incidents",
    OPEN.map((phase) => [open.filter((one) => one.phase === phase).length, { phase }]),
  );
  show("approvals_pending", "Requests that wait for a person", [[pending.length]]);
  show("actions_running", "Fixes and undos under way", [[(await runsUnderWay(db)).length]]);
  show("actions_waiting", "Incidents whose action waits its turn", [[open.filter(({ waiting }) => waiting).length]]);
  show("frozen", "Whether the freeze is on", [[(await freezeOf(db)).on]]);
  show("notifications_late", "Threads whose delivery has failed or is over a minute late", [[late.length]]);
}
