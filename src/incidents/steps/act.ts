import type { ActionOutcome } from "../../actions/proposal.ts";
import { freezeOf } from "../../policy/freeze.ts";
import type { Incident } from "../incident.ts";
import { isInForce } from "../reactions.ts";
import { unfinishedAttempt } from "../status.ts";
import { capReached, type StepContext } from "./context.ts";

/** Recheck, record the intent, act with the approval's id as the key, record the outcome. */
export async function actStep(incident: Incident, context: StepContext): Promise<void> {
  const attempt = unfinishedAttempt(incident);
  if (!attempt) return;
  const { approvalId, proposal } = attempt;
  const { actions, incidents } = context;
  const reader = context.newReader();
  const finish = async (outcome: ActionOutcome): Promise<void> => {
    await incidents.report(incident.id, { kind: "action-finished", approvalId, outcome }, reader.evidence);
  };

  // An intent with no outcome was left by a process that stopped, so the target may or may not have acted.
  if (attempt.startedAt) {
    const mayRepeat = isInForce(incident, approvalId, context.clock()) && !(await freezeOf(context.db)).on;
    const detail = "Nightdesk stopped before the outcome was recorded.";
    return finish(await actions.settle(proposal, approvalId, reader, { detail, mayRepeat }));
  }

  const capped = proposal.purpose === "fix" ? await capReached(proposal, context) : undefined;
  const objection = capped ?? (await actions.recheck(proposal, reader));
  if (objection) return finish({ kind: "refused", detail: objection });

  const recorded = await incidents.report(incident.id, { kind: "action-starting", approvalId }, reader.evidence);
  if (recorded.some(({ type }) => type === "action.started"))
    await finish(await actions.perform(proposal, approvalId, reader));
}
