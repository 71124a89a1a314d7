import { describeSubject, sameSubject } from "../../core/subject.ts";
import type { Case } from "./case.ts";
import type { Judgement } from "./verdict.ts";

/** The action is in the catalogue, acts on the cause, and suits its class of fault. */
export function actionSuits({ action: name, catalogue, cause }: Case): Judgement {
  const refuse = (reason: string): Judgement => ({ passed: false, reason });
  if (name === undefined) return { passed: true, reason: "No action is proposed." };
  const action = catalogue.find((one) => one.name === name);
  if (!action) return refuse("The action is not in the catalogue.");
  if (!cause) return refuse(`${name} is proposed with no cause.`);
  if (!sameSubject(action.target, cause)) {
    return refuse(`${name} acts on ${describeSubject(action.target)}, not on ${describeSubject(cause)}.`);
  }
  if (!action.suits.includes(cause.faultClass)) return refuse(`${name} does not suit "${cause.faultClass}".`);
  return { passed: true, reason: `${name} suits "${cause.faultClass}" on ${cause.subject}.` };
}
