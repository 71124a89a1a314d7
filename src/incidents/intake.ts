import { withoutLulls } from "../agents/containment/lull.ts";
import { stormsOf } from "../alerts/storm.ts";
import { HOUR } from "../core/time.ts";
import { correlate, type Group } from "../detect/correlate.ts";
import { SEVERITIES, type Signal } from "../detect/signal.ts";
import { itemsOrNone } from "../sources/combined.ts";
import type { Edge, Source } from "../sources/source.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Journal } from "../state/journal.ts";
import type { Incidents } from "./incidents.ts";
import { openIncidents } from "./store.ts";

export interface IntakeContext {
  readonly journal: Journal;
  readonly incidents: Incidents;
  readonly source: Pick<Source, "subjects" | "edges">;
}

/** What one origin of signals says is wrong at present. */
export interface Firing {
  readonly origin: Signal["origin"];
  readonly signals: readonly Signal[];
  /** Keys that stopped firing for want of data. */
  readonly lapsed?: ReadonlySet<string>;
}

/**
 * Brings incidents into line with everything that one origin says is firing. It compares states and not changes,
 * so calling it twice, or missing a call to a crash, makes no difference.
 */
export async function reconcile(
  given: Firing,
  now: number,
  { journal, incidents, source }: IntakeContext,
): Promise<void> {
  const firing = { ...given, signals: await withoutLulls(given.signals, now, journal.db, source) };
  const glance = await differences(journal.db, firing);
  if (glance.fresh.length === 0 && glance.gone.length === 0) return;
  const edges = glance.fresh.length > 0 ? await edgesFor(firing, now, source) : [];
  await journal.transact(async (db) => {
    // Another call may have got there first.
    const { fresh, gone } = await differences(db, firing);
    // Raising comes first, so that one symptom giving way to another never looks like a recovery.
    if (fresh.length > 0) await raise(db, fresh, edges, incidents);
    await clear(db, gone, firing.lapsed ?? new Set(), incidents);
  });
}

/** Alerts and agents' conduct need no telemetry, so they open incidents while its store is down. */
async function edgesFor({ origin }: Firing, now: number, source: IntakeContext["source"]): Promise<readonly Edge[]> {
  const reading = source.edges({ from: now - HOUR, to: now });
  return origin === "detector" ? (await reading).items : itemsOrNone(reading);
}

async function differences(
  db: StateDatabase,
  { origin, signals }: Firing,
): Promise<{ fresh: Signal[]; gone: string[] }> {
  const held = await db.selectFrom("held_signals").selectAll().where("origin", "=", origin).execute();
  const heldAt = new Map(held.map(({ key, severity }) => [key, SEVERITIES.indexOf(severity)]));
  const firingKeys = new Set(signals.map(({ key }) => key));
  return {
    fresh: signals.filter(
      ({ key, severity, unconfirmed }) => !unconfirmed && SEVERITIES.indexOf(severity) > (heldAt.get(key) ?? -1),
    ),
    gone: [...heldAt.keys()].filter((key) => !firingKeys.has(key)),
  };
}

async function raise(
  db: StateDatabase,
  fresh: readonly Signal[],
  edges: readonly Edge[],
  incidents: Incidents,
): Promise<void> {
  const open = await openIncidents(db);
  const [storm] = stormsOf({ fresh, open });
  if (!storm) return place(db, correlate({ fresh, open, edges }), incidents);
  await place(db, [storm], incidents);
  // Placing it may have merged incidents, so the rest are matched afresh.
  const placed = new Set(storm.signals);
  const rest = fresh.filter((signal) => !placed.has(signal));
  if (rest.length > 0) await raise(db, rest, edges, incidents);
}

async function place(db: StateDatabase, groups: readonly Group[], incidents: Incidents): Promise<void> {
  for (const { incidentIds, signals } of groups) {
    const [into, ...others] = incidentIds;
    const [first, ...rest] = signals;
    if (into === undefined) {
      if (first) await incidents.openIn(db, [first, ...rest]);
      continue;
    }
    await incidents.reportIn(db, into, { kind: "signals", raised: signals });
    for (const other of others) await incidents.mergeIn(db, other, into);
  }
}

async function clear(
  db: StateDatabase,
  keys: readonly string[],
  lapsed: ReadonlySet<string>,
  incidents: Incidents,
): Promise<void> {
  const byIncident = new Map<string, string[]>();
  for (const key of keys) {
    const row = await db.deleteFrom("held_signals").where("key", "=", key).returning("incident_id").executeTakeFirst();
    if (row) byIncident.set(row.incident_id, [...(byIncident.get(row.incident_id) ?? []), key]);
  }
  for (const [id, ended] of byIncident) {
    const cleared = ended.filter((key) => !lapsed.has(key));
    await incidents.reportIn(db, id, { kind: "signals", cleared, lapsed: ended.filter((key) => lapsed.has(key)) });
  }
}
