import { messageOf } from "../../core/errors.ts";
import type { SubjectRef } from "../../core/subject.ts";
import { HOUR, toMs } from "../../core/time.ts";
import { type DiagnosisRequest, diagnose } from "../../investigate/diagnose.ts";
import { describeProbe, type Probe } from "../../investigate/probes.ts";
import type { Reader } from "../../investigate/reader.ts";
import { stanceOn } from "../guidance.ts";
import type { Incident } from "../incident.ts";
import { involvedIn } from "../status.ts";
import type { StepContext } from "./context.ts";
import { planFix } from "./plan.ts";

type Note = (text: string, evidence: readonly string[]) => void;

export async function investigateStep(incident: Incident, context: StepContext): Promise<void> {
  if (!incident.investigating) return;
  const { round, trigger } = incident.investigating;
  const { incidents, detection, probes } = context;
  const reader = context.newReader();
  const notes: Promise<unknown>[] = [];
  // Routine second looks stay out of the feed, which would otherwise repeat itself.
  const routine = trigger === "recheck" || trigger === "new-signals";
  const note: Note = (text, evidence) => {
    const cited = reader.evidence.filter(({ id }) => evidence.includes(id));
    if (!routine)
      notes.push(Promise.allSettled([incidents.report(incident.id, { kind: "noted", round, text, evidence }, cited)]));
  };

  try {
    const request: DiagnosisRequest = {
      until: detection.through(),
      onset: Math.min(...incident.signals.map(({ onsetAt }) => toMs(onsetAt))),
      signals: incident.signals,
      guidance: await guidanceFor(incident, reader, note, context),
    };
    const diagnosis = await diagnose(request, reader, note);
    await consultProbes(
      routine ? [] : probes.of([...diagnosis.suspects.slice(0, 1), ...involvedIn(incident)]),
      reader,
      note,
    );
    const plan = await planFix(incident, diagnosis, reader, context);
    await Promise.all(notes);
    await incidents.report(incident.id, { kind: "investigated", round, diagnosis, plan }, reader.evidence);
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
