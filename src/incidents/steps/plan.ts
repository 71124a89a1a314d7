import type { Action } from "../../actions/catalogue.ts";
import { messageOf } from "../../core/errors.ts";
import { describeSubject } from "../../core/subject.ts";
import { type Diagnosis, FAULT_CLASSES } from "../../investigate/diagnosis.ts";
import { actionChosenIn } from "../../investigate/model/review.ts";
import type { Reader } from "../../investigate/reader.ts";
import { tooManyFixes } from "../../policy/pace.ts";
import { latestFixes } from "../../policy/runs.ts";
import { stanceOn } from "../guidance.ts";
import type { Incident } from "../incident.ts";
import type { Plan } from "../inputs.ts";
import { causeOf } from "../status.ts";
import type { StepContext } from "./context.ts";

/** The one fix to offer for a diagnosis, or why there is none. */
export async function planFix(
  incident: Incident,
  diagnosis: Diagnosis,
  reader: Reader,
  context: StepContext,
): Promise<Plan> {
  const cause = causeOf(diagnosis);
  if (!cause) return { reason: "The diagnosis is inconclusive, so no fix is proposed." };
  const suiting = context.actions.suiting(cause, cause.faultClass);
  if (suiting.length === 0) {
    return { reason: `No action in the catalogue suits "${cause.faultClass}" on ${describeSubject(cause)}.` };
  }
  const chosen = actionChosenIn(diagnosis);
  if (diagnosis.review?.outcome === "revised" && chosen === undefined) {
    return { reason: "The model that revised the diagnosis chose no action." };
  }
  const settings = context.settings.incidents;
  const fixes = await latestFixes(context.db, cause, settings.maxAttempts);
  const capped = tooManyFixes(cause, { now: context.clock(), settings, fixes });
  if (capped) return { reason: capped };

  const { pointedAt, ruledOut } = stanceOn(incident.notes, suiting, ({ name }) => name);
  const turnedDown = (action: Action): boolean =>
    incident.approvals.some(
      ({ request, status }) =>
        request.proposal.action === action.name && status !== "pending" && status !== "withdrawn",
    );
  const rank = (action: Action): number =>
    pointedAt.includes(action) ? 0 : turnedDown(action) ? 3 : action.name === chosen ? 1 : 2;
  const rationale = `It suits the diagnosis of ${cause.subject}: ${FAULT_CLASSES[cause.faultClass]}.`;
  const obstacles = ruledOut.map(({ name }) => `${name}: a person ruled it out`);
  for (const action of suiting.filter((one) => !ruledOut.includes(one)).sort((a, b) => rank(a) - rank(b))) {
    try {
      return { proposal: await context.actions.propose(action, rationale, reader) };
    } catch (error) {
      obstacles.push(`${action.name}: ${messageOf(error)}`);
    }
  }
  return { reason: `No action that suits can run. ${obstacles.join("; ")}.` };
}
