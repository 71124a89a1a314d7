import { Refusal } from "../core/errors.ts";
import { describeFreeze, type Freeze } from "../policy/freeze.ts";
import type { Incident } from "./incident.ts";
import type { Command, Report } from "./inputs.ts";
import { awaited } from "./status.ts";

/** What the freeze does to an incident's inputs. Both are judged in the transaction that would record them. */

/** The question stays open, so that it can be approved once the freeze is lifted. */
export function refuseIfFrozen(incident: Incident, command: Command, freeze: Freeze): void {
  if (!freeze.on || command.kind !== "decide" || command.decision.verdict !== "approved") return;
  const kind = awaited(incident).find(({ id }) => id === command.approvalId)?.request.kind;
  if (kind === "action" || kind === "undo")
    throw new Refusal("conflict", `${describeFreeze(freeze)} Lift the freeze to approve this.`);
}

/** What was approved just before the freeze is refused at its start. */
export function underFreeze(report: Report, freeze: Freeze): Report {
  if (!freeze.on) return report;
  const outcome = { kind: "refused", detail: describeFreeze(freeze) } as const;
  if (report.kind === "action-starting") return { kind: "action-finished", approvalId: report.approvalId, outcome };
  if (report.kind === "undo-starting") return { kind: "undo-finished", callId: report.callId, outcome };
  if (report.kind !== "surveyed") return report;
  return { ...report, surveys: report.surveys.map((survey) => ({ ...survey, autoUndo: new Map() })) };
}
