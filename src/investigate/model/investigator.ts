import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { type SubjectRef, sameSubject } from "../../core/subject.ts";
import { type Diagnosis, FAULT_CLASSES, type FaultClass } from "../diagnosis.ts";
import type { Evidence } from "../evidence.ts";
import type { Reader } from "../reader.ts";
import type { Case, Catalogue } from "../self-check/case.ts";
import { selfCheck } from "../self-check/self-check.ts";
import { gapsIn, type SelfCheck } from "../self-check/verdict.ts";
import { unlessStopped } from "./abort.ts";
import { type Answer, answerSchema, subjectCalled, toClaim } from "./answer.ts";
import type { Models } from "./models.ts";
import { actionsOn, briefing, INSTRUCTIONS } from "./prompt.ts";
import { type Asked, readTools } from "./read-tools.ts";
import { findingOf, type Observation } from "./review.ts";
import { type Scope, scopeOf } from "./scope.ts";
import type { Account } from "./spending.ts";

export interface Inquiry {
  /** With its self-check. */
  readonly computed: Diagnosis;
  /** What the computed diagnosis cites. */
  readonly evidence: readonly Evidence[];
  /** A new one, so that its calls are the model's own. */
  readonly reader: Reader;
  readonly catalogue: Catalogue;
  /** What people said when they redirected, and whom they ruled out. */
  readonly notes: readonly string[];
  readonly cleared: readonly SubjectRef[];
  readonly account: Omit<Account, "record">;
  readonly signal?: AbortSignal;
  observe(observation: Observation, attempt: number, evidence: readonly Evidence[]): Promise<unknown>;
}

/** These say how trouble shows. The other classes say what set it off, and a model may only sharpen a class. */
const VAGUE: readonly FaultClass[] = ["unknown", "errors", "slowdown"];

/** Has a model test the computed diagnosis. Whatever goes wrong, the computed one comes back, with the reason. */
export async function investigateWithModel(models: Models, inquiry: Inquiry): Promise<Diagnosis> {
  const { computed, reader, observe, signal } = inquiry;
  const progress = { model: models.nameOf({}), attempts: 0, tested: findingOf(computed) };
  const asked: Asked[] = [];
  let gaps: string[] = [];
  try {
    const scope = await scopeOf(computed, inquiry.evidence, reader);
    const heard = (one: Asked): Promise<unknown> => {
      asked.push(one);
      return observe({ type: "tool.called", call: one.call }, progress.attempts, one.evidence);
    };
    const tools = await unlessStopped(signal, () => readTools(reader, scope, heard));
    const account: Account = {
      ...inquiry.account,
      record: (call) => observe({ type: "model.called", call }, progress.attempts, []),
    };

    for (let rejected: Answer | undefined; progress.attempts <= models.settings.reinvestigations; ) {
      const strong = rejected !== undefined;
      progress.attempts += 1;
      progress.model = models.nameOf({ strong });
      await observe({ type: "attempt.started", model: progress.model, gaps }, progress.attempts, []);
      const { answer, model } = await models.ask({
        purpose: strong ? "reinvestigation" : "investigation",
        instructions: INSTRUCTIONS,
        prompt: { ...promptFor(inquiry, scope), ...(rejected && correction(rejected, gaps, asked)) },
        answer: answerSchema,
        tools,
        strong,
        account,
        signal,
      });
      progress.model = model;
      const examined = caseOf(answer, inquiry, scope, asked);
      const check = selfCheck(examined);
      await observe({ type: "self-check.finished", check }, progress.attempts, []);
      if (check.verdict === "pass") return adopt(answer, examined, check, progress);
      [rejected, gaps] = [answer, gapsIn(check)];
    }
    return { ...computed, review: { ...progress, outcome: "rejected", reason: gaps.join(" ") } };
  } catch (error) {
    return { ...computed, review: { ...progress, outcome: "unavailable", reason: messageOf(error) } };
  }
}

function promptFor({ computed, catalogue, notes }: Inquiry, scope: Scope): JsonObject {
  const told: JsonObject = notes.length > 0 ? { "Notes from the people on call": notes } : {};
  return { ...briefing(computed, scope), Actions: actionsOn(scope, catalogue), ...told };
}

/** A reinvestigation is a new conversation, since it may go to another model. Earlier reads still count. */
function correction(rejected: Answer, gaps: readonly string[], asked: readonly Asked[]): JsonObject {
  return {
    "Already read": asked.map(({ name, input, shown }) => ({ tool: name, input, result: shown })),
    "Your last answer, which failed the self-check": rejected as JsonObject,
    "Mend these gaps": gaps,
  };
}

function caseOf(answer: Answer, inquiry: Inquiry, scope: Scope, asked: readonly Asked[]): Case {
  const { computed, catalogue, cleared } = inquiry;
  const evidence = [...inquiry.evidence, ...inquiry.reader.evidence];
  const subject = answer.cause === null ? undefined : subjectCalled(answer.cause, scope);
  const [first] = computed.suspects;
  const known = subject && first && sameSubject(first, subject) ? first.faultClass : "unknown";
  const sharpens = known === "unknown" || (VAGUE.includes(known) && !VAGUE.includes(answer.faultClass));
  return {
    cause: subject && { ...subject, faultClass: sharpens ? answer.faultClass : known },
    claims: answer.claims.map((said) => toClaim(said, computed, evidence, scope)),
    action: answer.action ?? undefined,
    catalogue,
    computed,
    evidence,
    calls: asked.map(({ call }) => call),
    authored: { summary: answer.summary, subjects: scope.subjects, cleared },
  };
}

/** The diagnosis's own summary is always written by code. The model's stands beside it, under the model's name. */
function adopt(
  answer: Answer,
  { cause, claims, action, computed }: Case,
  selfCheck: SelfCheck,
  progress: { model: string; attempts: number; tested: string },
): Diagnosis {
  const { severity, confidence } = answer;
  const review = {
    ...progress,
    summary: answer.summary.replace(/\s+/g, " "),
    claims,
    severity,
    confidence,
    action,
    selfCheck,
  };
  if (!cause) return { ...computed, review: { ...review, outcome: "inconclusive" } };

  const isCause = (subject: SubjectRef): boolean => sameSubject(subject, cause);
  const own = [...claims.filter(isCause), ...(computed.suspects.find(isCause)?.claims ?? [])];
  const unsure = confidence === "low" || computed.confidence === "inconclusive";
  const revised: Diagnosis = {
    ...computed,
    confidence: unsure ? "low" : "medium",
    summary: `${unsure ? "The cause may be" : "The likely cause is"} ${cause.subject}: ${FAULT_CLASSES[cause.faultClass]}. ${own[0]?.text}`,
    faultClass: cause.faultClass,
    suspects: [
      { ...cause, score: computed.suspects[0]?.score ?? 0, claims: own },
      ...computed.suspects.filter((one) => !isCause(one)),
    ],
    ruledOut: computed.ruledOut.filter((one) => !isCause(one)),
    selfCheck,
    review: { ...review, outcome: "revised" },
  };
  return findingOf(revised) === progress.tested
    ? { ...computed, review: { ...review, outcome: "confirmed" } }
    : revised;
}
