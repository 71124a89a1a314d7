import { MINUTE, toMs } from "../../core/time.ts";
import { checkRecovery } from "../../detect/recovery.ts";
import { describeProbe } from "../../investigate/probes.ts";
import type { Reader } from "../../investigate/reader.ts";
import type { Verification } from "../events.ts";
import type { Incident, TrackedSignal } from "../incident.ts";
import { watchStart } from "../reactions.ts";
import { firstOnsetOf, involvedIn, standingFix, symptomsOf } from "../status.ts";
import type { StepContext } from "./context.ts";

/** An alert outlasts its cause by its rule's range and its sender's interval, so healthy data waits this much longer. */
const ALERT_LAG_MS = 20 * MINUTE;

export async function verifyStep(incident: Incident, context: StepContext): Promise<void> {
  const since = watchStart(incident);
  if (since === undefined) return;
  const { detection, settings, actions, incidents } = context;
  const reader = context.newReader();
  const through = detection.through();
  // After the clock is set back, `since` may lie in the healthy time before the trouble.
  const from = Math.max(toMs(since), toMs(firstOnsetOf(incident)), through - settings.incidents.verifyWithin);
  const traffic = await checkRecovery(
    symptomsOf(incident),
    { from, to: Math.max(from, through) },
    reader,
    settings.detection,
  );
  const firing = symptomsOf(incident).filter(({ clearedAt }) => clearedAt === undefined);
  const alerts = firing.filter(({ origin }) => origin === "alerts");
  const ours = firing.filter(({ origin }) => origin !== "alerts");
  const seen = await withProbes(withSignals(traffic, ours), incident, reader, context);
  const deadline = incident.watching?.deadline;
  const isAlertLate = seen.verdict === "recovered" && alerts.length > 0;
  if (isAlertLate && deadline && context.clock() < toMs(deadline) + ALERT_LAG_MS) return;
  const verification = withSignals(seen, alerts);
  // An alert alone is no reason to take back a fix that the data bears out.
  const fix = seen.verdict === "still-failing" ? standingFix(incident) : undefined;
  const undo = fix && actions.proposeUndo(fix.proposal);
  await incidents.report(incident.id, { kind: "verified", since, verification, undo }, reader.evidence);
}

function withSignals(verification: Verification, [firing]: readonly TrackedSignal[]): Verification {
  if (firing?.origin === "report" && !firing.breach && verification.verdict !== "still-failing") {
    const summary = "What was reported never showed in the data, so only a person can say that it is over.";
    return { ...verification, verdict: "no-data", summary };
  }
  if (verification.verdict !== "recovered" || !firing) return verification;
  return { ...verification, verdict: "still-failing", summary: `A signal is still firing. ${firing.summary}` };
}

/** A probe can show that a service is still down, but a passing one never stands in for traffic. */
async function withProbes(
  verification: Verification,
  incident: Incident,
  reader: Reader,
  { probes }: StepContext,
): Promise<Verification> {
  if (verification.verdict === "still-failing") return verification;
  const health = probes.of(involvedIn(incident)).filter(({ kind }) => kind === "health");
  const answers = await Promise.all(health.map(({ name }) => reader.read("probe", { name })));
  const failing = answers.filter(({ outcome }) => outcome.kind === "failed" || !outcome.result.ok);
  const evidence = [...verification.evidence, ...answers.map(({ id }) => id)];
  if (failing.length > 0) return { verdict: "still-failing", summary: failing.map(describeProbe).join(" "), evidence };
  return { ...verification, summary: [verification.summary, ...answers.map(describeProbe)].join(" "), evidence };
}
