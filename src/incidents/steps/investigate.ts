import { messageOf } from "../../core/errors.ts";
import type { SubjectRef } from "../../core/subject.ts";
import { HOUR, toMs } from "../../core/time.ts";
import { type DiagnosisRequest, diagnose } from "../../investigate/diagnose.ts";
import { describeProbe, type Probe } from "../../investigate/probes.ts";
import type { Reader } from "../../investigate/reader.ts";
import { withSelfCheck } from "../../investigate/self-check/self-check.ts";
import { stanceOn } from "../guidance.ts";
import type { Incident } from "../incident.ts";
import { measuredSymptoms } from "../reported/symptoms.ts";
import { firstOnsetOf, involvedIn } from "../status.ts";
import type { StepContext } from "./context.ts";
import { planFix } from "./plan.ts";
import { reviewWithModel, withEarlierReview } from "./review.ts";

type Note = (text: string, evidence: readonly string[]) => void;

export async function investigateStep(incident: Incident, context: StepContext): Promise<void> {
  if (!incident.investigating) return;
  const { round, trigger } = incident.investigating;
  const { incidents, detection, probes, models, actions } = context;
  const reader = context.newReader();
  const notes: Promise<unknown>[] = [];
  // Routine second looks stay out of the feed, which would otherwise repeat itself.
  const routine = trigger === "recheck" || trigger === "new-signals" || trigger === "review";
  const note: Note = (text, evidence) => {
    const cited = reader.evidence.filter(({ id }) => evidence.includes(id));
    if (!routine)
      notes.push(Promise.allSettled([incidents.report(incident.id, { kind: "noted", round, text, evidence }, cited)]));
  };

  try {
    const guidance = await guidanceFor(incident, reader, note, context);
    if (trigger === "review" && models && incident.diagnosis) {
      const tested = { round, computed: incident.diagnosis, cleared: guidance?.cleared ?? [], reader };
      const diagnosis = await reviewWithModel(incident, tested, models, context);
      const plan = await planFix(incident, diagnosis, reader, context);
      await incidents.report(incident.id, { kind: "investigated", round, diagnosis, plan }, reader.evidence);
      return;
    }
    const request: DiagnosisRequest = {
      until: detection.through(),
      onset: toMs(firstOnsetOf(incident)),
      signals: incident.signals,
      guidance,
    };
    const computed = await diagnose(request, reader, note);
    await consultProbes(
      routine ? [] : probes.of([...computed.suspects.slice(0, 1), ...involvedIn(incident)]),
      reader,
      note,
    );
    const standing = withEarlierReview(computed, incident, trigger);
    const plan = await planFix(incident, standing, reader, context);
    const proposed = { action: plan.proposal?.action, catalogue: actions.catalogue };
    // A model's revision that still stands keeps the verdict that it earned.
    const diagnosis = standing.selfCheck ? standing : withSelfCheck(standing, reader, proposed);
    const wantsReview = models && !diagnosis.review;
    await Promise.all(notes);
    const raised = measuredSymptoms(incident, computed, reader.evidence, context.clock());
    if (raised.length > 0) await incidents.report(incident.id, { kind: "signals", raised });
    await incidents.report(incident.id, { kind: "investigated", round, diagnosis, plan, wantsReview }, reader.evidence);
  } catch (error) {
    await incidents.report(incident.id, { kind: "investigation-failed", round, reason: messageOf(error) });
  }
}

async function guidanceFor(
  incident: Incident,
  reader: Reader,
  note: Note,
  { clock }: StepContext,
): Promise<DiagnosisRequest["guidance"]> {
  if (incident.notes.length === 0) return undefined;
  const { items } = await reader.source.subjects({ from: toMs(incident.onsetAt) - HOUR, to: clock() });
  const nearby = items.filter(({ environment }) => environment === incident.environment);
  const { pointedAt, ruledOut } = stanceOn(incident.notes, nearby, ({ subject }) => subject);
  const names = (subjects: readonly SubjectRef[]): string => subjects.map(({ subject }) => subject).join(", ");
  const understood = [
    ...(pointedAt.length > 0 ? [`look closely at ${names(pointedAt)}`] : []),
    ...(ruledOut.length > 0 ? [`rule out ${names(ruledOut)}`] : []),
  ];
  note(
    understood.length > 0
      ? `Reading the note as: ${understood.join("; ")}.`
      : "The note names no service, so everything is checked again on fresh data.",
    [],
  );
  return { suspected: pointedAt, cleared: ruledOut };
}

async function consultProbes(probes: readonly Probe[], reader: Reader, note: Note): Promise<void> {
  for (const answer of await Promise.all(probes.map(({ name }) => reader.read("probe", { name })))) {
    note(describeProbe(answer), [answer.id]);
  }
}
