import { refOf } from "../../core/subject.ts";
import { toInstant, toMs, type Window } from "../../core/time.ts";
import { Frame } from "../../detect/frame.ts";
import { checkRecovery } from "../../detect/recovery.ts";
import { meanOf } from "../../detect/samples.ts";
import type { Signal } from "../../detect/signal.ts";
import { targetKey, targetsOf, watchFor } from "../../detect/watches/catalogue.ts";
import type { Claim, Diagnosis } from "../../investigate/diagnosis.ts";
import type { Evidence } from "../../investigate/evidence.ts";
import { plotOf, within } from "../../investigate/shift.ts";
import type { Incident } from "../incident.ts";
import { causeOf, symptomsOf } from "../status.ts";
import type { StepContext } from "../steps/context.ts";
import { getIncident } from "../store.ts";

/**
 * A report has no detector to say when it is over. So the symptoms that its investigation measured become signals,
 * which only fresh, healthy traffic clears. A report with none is ended by a person.
 */

export function measuredSymptoms(
  incident: Incident,
  diagnosis: Diagnosis,
  evidence: readonly Evidence[],
  now: number,
): Signal[] {
  if (symptomsOf(incident).some(({ origin, breach }) => origin !== "report" || breach)) return [];
  const claims = diagnosis.symptoms.length > 0 ? diagnosis.symptoms : (causeOf(diagnosis)?.claims ?? []);
  return claims.flatMap((claim) => signalFor(claim, evidence, incident, now) ?? []);
}

function signalFor(claim: Claim, evidence: readonly Evidence[], incident: Incident, now: number): Signal | undefined {
  const [plot, { shift }] = [plotOf(claim, evidence), claim];
  if (!plot || !shift) return undefined;
  const { series, stepMs } = plot;
  const frame = new Frame(stepMs, [series]);
  const wanted = /error/i.test(shift.measure) ? ["error-share"] : ["latency", "gap", "value"];
  const target = targetsOf(series, frame).find(({ measure }) => wanted.includes(measure));
  const watch = target && watchFor(target, stepMs);
  if (!target || !watch) return undefined;
  const samples = watch.samples(frame);
  const levelIn = (window: Window): number => meanOf(within(samples, window));
  const [normal, level] = [levelIn(shift.baseline), levelIn(shift.during)];
  if (!(level > normal)) return undefined;
  return {
    ...refOf(series),
    key: `${incident.id}/${targetKey(target)}`,
    origin: "report",
    kind: watch.kind,
    severity: "high",
    onsetAt: toInstant(Math.max(toMs(incident.onsetAt), shift.baseline.to)),
    summary: claim.text,
    series: target.series,
    breach: { ...target, normal, level, limit: (normal + level) / 2, firedAt: toInstant(now) },
  };
}

type Context = Pick<StepContext, "db" | "incidents" | "detection" | "settings" | "newReader">;

/** Judges the measured symptoms of open reports on the latest data, as a detector would. */
export async function watchReports({ db, incidents, detection, settings, newReader }: Context): Promise<void> {
  const reported = await db
    .selectFrom("incidents")
    .select("id")
    .where("resolution", "is", null)
    .where("id", "in", db.selectFrom("held_signals").select("incident_id").where("origin", "=", "report"))
    .execute();
  const to = detection.through();
  for (const { id } of reported) {
    const changes = { raised: [] as Signal[], cleared: [] as string[] };
    for (const { raisedAt: _, clearedAt, lapsed: __, ...signal } of symptomsOf(await getIncident(db, id))) {
      if (signal.origin !== "report" || !signal.breach) continue;
      const from = Math.max(toMs(signal.onsetAt), to - settings.incidents.verifyWithin);
      const { verdict } = await checkRecovery([signal], { from, to }, newReader(), settings.detection);
      if (verdict === "recovered" && !clearedAt) changes.cleared.push(signal.key);
      if (verdict === "still-failing" && clearedAt) changes.raised.push(signal);
    }
    if (changes.raised.length + changes.cleared.length > 0) await incidents.report(id, { kind: "signals", ...changes });
  }
}
