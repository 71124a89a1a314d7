import type { WebClient } from "@slack/web-api";
import { z } from "zod";
import type { Verdict } from "../../approvals/approval.ts";
import { getApproval } from "../../approvals/store.ts";
import { Refusal } from "../../core/errors.ts";
import { describeSubject, type SubjectRef } from "../../core/subject.ts";
import type { NotifierOptions, Outlets } from "../notifier.ts";
import { overdueOf } from "../overdue.ts";
import { approversOf } from "../routes.ts";
import { loadTopic } from "../topics.ts";
import { explain } from "./client.ts";
import { notice, redirectForm } from "./messages.ts";

export type PressContext = NotifierOptions & Pick<Outlets, "settings" | "redact">;

const user = z.object({ id: z.string() });

const pressSchema = z.object({
  type: z.literal("block_actions"),
  user,
  trigger_id: z.string(),
  channel: z.object({ id: z.string() }),
  actions: z.tuple([
    z.object({ action_id: z.enum(["approve", "reject", "redirect", "acknowledge"]), value: z.string() }),
  ]),
});

const formSchema = z.object({
  type: z.literal("view_submission"),
  user,
  view: z.object({
    callback_id: z.literal("redirect"),
    private_metadata: z.string(),
    state: z.object({ values: z.object({ note: z.object({ note: z.object({ value: z.string().nullish() }) }) }) }),
  }),
});

const payloadSchema = z.discriminatedUnion("type", [pressSchema, formSchema]);

/**
 * Acts on what is known to come from Slack, and gives the acknowledgement's body. A decision is stored by then.
 * Calls back to Slack are not waited for, because the acknowledgement is due within three seconds.
 */
export async function hear(given: unknown, client: WebClient, context: PressContext): Promise<object | undefined> {
  const { data: payload } = payloadSchema.safeParse(given);
  if (!payload) return undefined;
  const later = (call: Promise<unknown>): void => void call.catch(explain).catch(context.onError);
  try {
    if (payload.type === "view_submission") {
      const note = payload.view.state.values.note.note.value?.trim();
      if (!note) throw new Refusal("invalid", "Say what to look at.");
      await decide(payload.user.id, payload.view.private_metadata, { verdict: "redirected", note }, context);
      return undefined;
    }
    const [{ action_id: action, value }] = payload.actions;
    if (action === "acknowledge") {
      await context.desk.command(value, { kind: "acknowledge" }, nameOf(payload.user.id, context));
    } else if (action === "redirect") {
      await authorise(payload.user.id, value.split(" ")[0] ?? "", context);
      later(client.views.open({ trigger_id: payload.trigger_id, view: redirectForm(value) }));
    } else await decide(payload.user.id, value, { verdict: action === "approve" ? "approved" : "rejected" }, context);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const text = context.redact(error.message);
    if (payload.type === "view_submission") return { response_action: "errors", errors: { note: text } };
    later(client.chat.postEphemeral({ channel: payload.channel.id, user: payload.user.id, ...notice(text) }));
  }
  return undefined;
}

async function decide(
  member: string,
  value: string,
  decision: { verdict: Verdict; note?: string },
  context: PressContext,
): Promise<void> {
  const [id = "", digest = ""] = value.split(" ");
  const actor = await authorise(member, id, context);
  try {
    await context.desk.decide(id, { ...decision, digest }, actor);
  } catch (error) {
    // A double click or a redelivery got what it asked for.
    const { status, settledBy, note } = await getApproval(context.journal.db, id);
    if (status !== decision.verdict || settledBy !== actor || note !== decision.note) throw error;
  }
}

/** Gives the person's name. Authority goes with what would be acted on, wherever the message is. */
async function authorise(member: string, approvalId: string, context: PressContext): Promise<string> {
  const name = nameOf(member, context);
  const { db } = context.journal;
  const { request, owner } = await getApproval(db, approvalId);
  const isOverdue = (await overdueOf(db, approvalId)) !== undefined;
  const subjects: readonly SubjectRef[] =
    request.kind === "action"
      ? [request.proposal]
      : "calls" in request
        ? request.calls.map(({ agent }) => agent)
        : [await loadTopic(db, owner)];
  const barred = subjects.find((subject) => !approversOf(context.settings, subject, isOverdue).includes(member));
  if (barred) throw new Refusal("forbidden", `${name} is not among the approvers for ${describeSubject(barred)}.`);
  return name;
}

function nameOf(member: string, { settings }: PressContext): string {
  const users = settings.slack?.users ?? {};
  const name = Object.hasOwn(users, member) ? users[member] : undefined;
  if (name) return name;
  const mend = `An administrator can add your member id, ${member}, to notifications.slack.users.`;
  throw new Refusal("forbidden", `Nightdesk does not know you, so nothing was done. ${mend}`);
}
