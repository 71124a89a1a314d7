import { messageOf } from "../../core/errors.ts";
import type { Diagnosis } from "../../investigate/diagnosis.ts";
import { evidenceOf } from "../../investigate/evidence-store.ts";
import type { Models } from "../../investigate/model/models.ts";
import { type Account, accountInJournal } from "../../investigate/model/spending.ts";
import { answerWithModel } from "../../investigate/questions/answer.ts";
import type { Reply } from "../../investigate/questions/reply.ts";
import { bearingOn, type Filed, statementsIn } from "../../investigate/questions/stored.ts";
import { toTimelineEntry } from "../../reports/timeline.ts";
import type { Recorded } from "../events.ts";
import type { Incident } from "../incident.ts";
import { historyOf } from "../store.ts";
import type { StepContext } from "./context.ts";

const REMEMBERED = 3;

/** The events that may answer a question, with what they are about. */
const TOPICS: Partial<Record<Recorded["type"], string>> = {
  "approval.settled": "fix",
  "action.finished": "fix",
  "containment.standing": "agent paused",
  "verification.finished": "recovered",
  "incident.resolved": "recovered",
};

/** Answers the oldest question that waits. */
export async function answerStep(incident: Incident, context: StepContext): Promise<void> {
  const { id, diagnosis, steering } = incident;
  const asked = steering.questions.find(({ reply }) => !reply);
  if (!asked || !diagnosis) return;
  const { db, incidents, models } = context;
  const answer = models
    ? await askModel(asked.question, incident, diagnosis, models, context)
    : { note: "No model is configured, so this is only what the record holds.", claims: [] };
  // A restart takes the question up again.
  if (models?.isClosed()) return;

  const happenings = (await historyOf(db, id)).events.flatMap((event): Filed | [] => {
    const topic = TOPICS[event.type];
    return topic ? { ...toTimelineEntry(event, incident), topic } : [];
  });
  const stored = answer.claims.length > 0 ? [] : bearingOn(asked.question, [...statementsIn(diagnosis), ...happenings]);
  const nothing = answer.claims.length + stored.length === 0 ? " Nothing on record bears on the question." : "";
  const reply = { ...answer, note: answer.note + nothing, stored };
  await incidents.report(id, { kind: "steered", event: { type: "question.answered", number: asked.number, reply } });
}

/** The incident pays, and its journal keeps each call. */
export function accountOf(id: string, { db, incidents }: StepContext): Account {
  return {
    ...accountInJournal(db, id),
    record: (call) => incidents.report(id, { kind: "observed", event: { type: "model.called", call } }),
  };
}

async function askModel(
  question: string,
  { id, steering }: Incident,
  diagnosis: Diagnosis,
  models: Models,
  context: StepContext,
): Promise<Omit<Reply, "stored">> {
  const answered = steering.questions.filter(({ reply }) => reply).slice(-REMEMBERED);
  const cited = new Set(statementsIn(diagnosis).flatMap(({ evidence }) => evidence));
  try {
    return await answerWithModel(models, {
      question,
      earlier: answered.map((one) => ({
        question: one.question,
        answer: one.reply?.claims.map(({ text }) => text) ?? [],
      })),
      diagnosis,
      evidence: (await evidenceOf(context.db, id)).filter((one) => cited.has(one.id)),
      reader: context.newReader(),
      account: accountOf(id, context),
      heard: ({ call, evidence }) =>
        context.incidents.report(id, { kind: "observed", event: { type: "tool.called", call } }, evidence),
    });
  } catch (error) {
    const reason = context.redact(messageOf(error));
    return {
      note: `${models.nameOf({})} gave no answer (${reason}), so this is only what the record holds.`,
      claims: [],
    };
  }
}
