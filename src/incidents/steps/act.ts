import type { ActionOutcome } from "../../actions/proposal.ts";
import { toMs } from "../../core/time.ts";
import type { Incident } from "../incident.ts";
import { unfinishedAttempt } from "../status.ts";
import type { StepContext } from "./context.ts";

/** Recheck, record the intent, act with the approval's id as the key, record the outcome. */
export async function actStep(incident: Incident, context: StepContext): Promise<void> {
  const attempt = unfinishedAttempt(incident);
  if (!attempt) return;
  const { approvalId, proposal } = attempt;
  const { actions, incidents, clock } = context;
  const reader = context.newReader();
  const finish = async (outcome: ActionOutcome): Promise<void> => {
    await incidents.report(incident.id, { kind: "action-finished", approvalId, outcome }, reader.evidence);
  };
  const mayRepeat = async (): Promise<boolean> =>
    clock() < toMs(attempt.expiresAt) && incidents.controlOver(incident).stillAllows(attempt);

  // An intent with no outcome was left by a process that stopped, so the target may or may not have acted.
  if (attempt.startedAt) {
    const detail = "Nightdesk stopped before the outcome was recorded.";
    return finish(await actions.settle(proposal, approvalId, reader, { detail, mayRepeat }));
  }

  const starting = { kind: "action-starting", approvalId } as const;
  // The target is left alone for as long as the action has to wait.
  if ((await incidents.controlOver(incident).react(starting)).length === 0) return;
  const objection = await actions.recheck(proposal, reader);
  if (objection) return finish({ kind: "refused", detail: objection });

  const recorded = await incidents.report(incident.id, starting, reader.evidence);
  if (recorded.some(({ type }) => type === "action.started"))
    await finish(await actions.perform(proposal, approvalId, reader, mayRepeat));
}
