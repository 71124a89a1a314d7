import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../config/schema.ts";
import { entryOf } from "../core/maps.ts";
import type { SubjectRef } from "../core/subject.ts";
import { type Clock, floorTo, HOUR, MINUTE, SECOND, toInstant, toMs } from "../core/time.ts";
import { maintenanceOf } from "../detect/maintenance.ts";
import { type IntakeContext, reconcile } from "../incidents/intake.ts";
import { itemsOrNone } from "../sources/combined.ts";
import { addToCursor, cursorOf } from "../state/cursors.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Alert, StoredAlert } from "./alert.ts";
import { namedBy, placeAmong, signalKeyOf, signalsOf } from "./signals.ts";
import { ageAlerts, alertKey, alertsThatAre, batchesOf, keptAlerts, saveAlerts, supersedes } from "./store.ts";

export interface AlertIntakeOptions extends IntakeContext {
  readonly config: Pick<Config, "subjects" | "detection">;
  readonly clock: Clock;
  /** Default: by the configured windows. */
  readonly inMaintenance?: ReturnType<typeof maintenanceOf>;
}

/** Vendors repeat a firing alert every 4 to 24 hours. */
const LAPSE_MS = 25 * HOUR;
/** Counted in the state, since alerts may arrive at one replica and be watched by another. */
const ARRIVALS = "alert arrivals";
const LONGEST_REST_MS = 3 * SECOND;

/** Keeps outside alerts, and brings incidents into line with those that fire. */
export class AlertIntake {
  readonly #options: AlertIntakeOptions;
  readonly #inMaintenance: ReturnType<typeof maintenanceOf>;
  /** What the last pass had seen, so that an idle one costs one look-up. */
  #seen = "";
  #pass: Promise<unknown> = Promise.resolve();

  constructor(options: AlertIntakeOptions) {
    this.#options = options;
    this.#inMaintenance = options.inMaintenance ?? maintenanceOf(options.config.detection.maintenance);
  }

  /**
   * Resolves once the alerts are stored; `watch` then takes them to incidents. Repeats are harmless.
   * `ended` is a group that is over as a whole, though the message does not list all of it.
   */
  async receive(alerts: readonly Alert[], ended?: Pick<Alert, "vendor" | "group">): Promise<void> {
    const { journal, config, clock } = this.#options;
    const earlier = await keptAlerts(journal.db, alerts.map(alertKey));
    const isNew = alerts.some((alert) => earlier.get(alertKey(alert))?.status !== "firing");
    const known = isNew ? await this.#knownSubjects() : undefined;
    await journal.transact(async (db) => {
      const now = clock();
      const kept = await keptAlerts(db, alerts.map(alertKey));
      const changed = new Map<string, StoredAlert>();
      const begun: StoredAlert[] = [];
      for (const alert of alerts) {
        const before = kept.get(alertKey(alert));
        if (before && !supersedes(alert, before, now)) continue;
        const going = before?.status === "firing" ? before.alert : undefined;
        const named = namedBy(alert, config.subjects);
        const stored = {
          ...alert,
          startsAt: Math.max(alert.startsAt ?? going?.startsAt ?? now, going?.startsAt ?? 0),
          about: going?.about ?? placeAmong(named, known?.get(named.subject) ?? []),
        };
        if (alert.status === "firing" && stored.startsAt !== going?.startsAt) begun.push(stored);
        kept.set(alertKey(alert), { alert: stored, status: alert.status, heardAt: now });
        changed.set(alertKey(alert), stored);
      }
      await saveAlerts(db, [...changed.values()], now);
      if (ended) await resolveGroup(db, ended, now);
      for (const some of batchesOf(begun)) await releaseEnded(db, some);
      await addToCursor(db, ARRIVALS, 1);
    });
  }

  watch(): Promise<void> {
    const pass = this.#pass.then(() => this.#watch());
    this.#pass = pass.catch(() => undefined);
    return pass;
  }

  /** A pass grows with the alerts that fire, and in a storm passes back to back would starve the webhooks. */
  async watchAndRest(): Promise<void> {
    const began = performance.now();
    await this.watch();
    await sleep(Math.min(3 * (performance.now() - began), LONGEST_REST_MS));
  }

  async #watch(): Promise<void> {
    const { journal, clock } = this.#options;
    const now = clock();
    const outlook = `${await cursorOf(journal.db, ARRIVALS)} ${floorTo(now, MINUTE)}`;
    if (outlook === this.#seen) return;
    await ageAlerts(journal.db, toInstant(now - LAPSE_MS), toInstant(now));
    const firing = await alertsThatAre(journal.db, "firing");
    const signals = signalsOf(firing)
      // A sender's clock may run ahead.
      .map((signal) => ({ ...signal, onsetAt: toInstant(Math.min(toMs(signal.onsetAt), now)) }))
      .filter((signal) => !(this.#inMaintenance(signal, now) && this.#inMaintenance(signal, toMs(signal.onsetAt))));
    const lapsed = new Set((await alertsThatAre(journal.db, "lapsed")).map(signalKeyOf));
    await reconcile({ origin: "alerts", signals, lapsed }, now, this.#options);
    this.#seen = outlook;
  }

  async #knownSubjects(): Promise<Map<string, SubjectRef[]>> {
    const { source, clock } = this.#options;
    const byName = new Map<string, SubjectRef[]>();
    // An alert matters most when the rest is broken, so it is kept as it stands if this fails.
    const subjects = await itemsOrNone(source.subjects({ from: clock() - 2 * HOUR, to: clock() }));
    for (const one of subjects) entryOf(byName, one.subject, () => []).push(one);
    return byName;
  }
}

async function resolveGroup(db: StateDatabase, ended: Pick<Alert, "vendor" | "group">, now: number): Promise<void> {
  const members = (await alertsThatAre(db, "firing")).filter(
    ({ vendor, group }) => vendor === ended.vendor && group === ended.group,
  );
  await saveAlerts(
    db,
    members.map((alert) => ({ ...alert, status: "resolved" })),
    now,
  );
}

/** Closing an incident silences the alerts that it held, but not one that begins afterwards. */
async function releaseEnded(db: StateDatabase, begun: readonly StoredAlert[]): Promise<void> {
  const closed = await db
    .selectFrom("held_signals")
    .innerJoin("incidents", "incidents.id", "held_signals.incident_id")
    .select(["key", "resolved_at"])
    .where("key", "in", begun.map(signalKeyOf))
    .where("resolution", "is not", null)
    .execute();
  const closedAt = new Map(closed.map(({ key, resolved_at }) => [key, toMs(resolved_at ?? "")]));
  const later = begun.filter((alert) => alert.startsAt >= (closedAt.get(signalKeyOf(alert)) ?? Infinity));
  for (const key of new Set(later.map(signalKeyOf)))
    await db.deleteFrom("held_signals").where("key", "=", key).execute();
}
