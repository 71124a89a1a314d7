import { repeatUnanswered } from "../../actions/effect.ts";
import type { ActionOutcome } from "../../actions/proposal.ts";
import { undoOf } from "../../agents/appraise.ts";
import { nextUndo } from "../../agents/containment/containment.ts";
import { digestOfUndo, surveyAgents } from "../../agents/containment/survey.ts";
import { ledger } from "../../agents/ledger/ledger.ts";
import { settingsOf } from "../../agents/settings.ts";
import { needsTwo } from "../../approvals/quorum.ts";
import { requireLease } from "../../core/lease.ts";
import { toMs } from "../../core/time.ts";
import { lastRestoreAt } from "../../data/events.ts";
import { freezeOf } from "../../policy/freeze.ts";
import type { Incident } from "../incident.ts";
import type { StepContext } from "./context.ts";

export async function surveyStep(
  { id, signals }: Incident,
  { db, settings, redact, clock, incidents }: StepContext,
): Promise<void> {
  const surveys = await surveyAgents(signals, { db, config: settings, redact, now: clock() });
  await incidents.report(id, { kind: "surveyed", surveys });
}

/** Takes one call back as a fix is run: recheck, record the intent, act with a stable key, record the outcome. */
export async function undoStep(
  incident: Incident,
  { db, settings, redact, clock, incidents }: StepContext,
): Promise<void> {
  const call = nextUndo(incident.containment);
  if (!call) return;
  const callId = call.id;
  const finish = async ({ kind, detail }: ActionOutcome): Promise<void> => {
    await incidents.report(incident.id, { kind: "undo-finished", callId, outcome: { kind, detail: redact(detail) } });
  };
  const entry = await ledger.entry(db, callId);
  const declared = settingsOf(settings.agents, call.agent);
  const tool = declared.tools.get(call.tool);
  const { undo } = undoOf(entry, declared);
  const mayRunUnasked = tool?.autoUndo && !needsTwo("undo", call.agent, settings);
  const isAsApproved =
    undo && digestOfUndo(undo) === call.undo?.digest && (!call.authority?.automatic || mayRunUnasked);
  const send =
    isAsApproved &&
    ((): Promise<ActionOutcome> => {
      requireLease();
      return undo.target.apply(undo.values, `undo-${callId}`);
    });
  const settle = async (detail: string): Promise<void> => {
    const mayRepeat =
      send && tool?.undo?.idempotent && clock() < toMs(call.authority?.until ?? "") && !(await freezeOf(db)).on;
    await finish(mayRepeat ? await repeatUnanswered(send, detail) : { kind: "unknown", detail });
  };

  if (!entry.undone && call.at <= ((await lastRestoreAt(db)) ?? ""))
    return finish({
      kind: "unknown",
      detail: "It may have been undone after the backup that was restored. Nothing was sent.",
    });
  if (call.fate === "undoing") return settle("Nightdesk stopped before the outcome was recorded.");
  if (entry.undone) return finish({ kind: "done", detail: "It had been undone already, so nothing was sent." });
  if (entry.undoSentBy)
    return finish({ kind: "unknown", detail: `${entry.undoSentBy} had sent its undo, so it was not sent again.` });
  if (!send)
    return finish({
      kind: "refused",
      detail: `The undo of ${call.tool}, or who must approve it, was changed or removed in the configuration.`,
    });
  const recorded = await incidents.report(incident.id, { kind: "undo-starting", callId });
  if (!recorded.some(({ type }) => type === "undo.started")) return;
  const outcome = await send();
  await (outcome.kind === "unknown" ? settle(outcome.detail) : finish(outcome));
}
