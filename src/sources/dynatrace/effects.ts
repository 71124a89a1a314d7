import { z } from "zod";
import type { Effect } from "../../actions/effect.ts";
import { outcomeOfError } from "../../actions/http.ts";
import type { ActionOutcome, Arguments } from "../../actions/proposal.ts";
import { fillText, placeholdersIn } from "../../actions/template.ts";
import { digestOf } from "../../core/digest.ts";
import { callHttp, endpointFields, type HttpReply } from "../../core/http.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import { escapeForSlack } from "../../core/slack-text.ts";
import { OWN_EVENT } from "./problems.ts";
import { tenantFields } from "./settings.ts";
import { failureOf, jsonIn } from "./transport.ts";

/** Each action has its own token, so that the one which reads all day can change nothing. */
const tenant = z.strictObject({ ...tenantFields, timeout: endpointFields.timeout });

export const dynatraceEventSchema = tenant.extend({
  /** None of these opens a problem, so none can come back as an incident. */
  type: z.enum(["CUSTOM_INFO", "CUSTOM_ANNOTATION", "CUSTOM_CONFIGURATION"]).default("CUSTOM_INFO"),
  title: z.string().min(1),
  entitySelector: z
    .string()
    .refine((selector) => placeholdersIn(selector).length === 0, "an argument cannot choose the entities")
    .optional(),
  properties: z.record(z.string(), z.string()).default({}),
});

export const dynatraceWorkflowSchema = tenant
  .extend({
    message: z.string().min(1),
    slack: z.strictObject({ connection: z.string().min(1), channel: z.string().min(1) }).optional(),
    email: z.array(z.email()).min(1).max(10).optional(),
  })
  .refine(({ slack, email }) => !slack !== !email, "give either `slack` or `email`");

function post({ url, token, timeout }: z.output<typeof tenant>, path: string, body: Json): Promise<HttpReply> {
  return callHttp({ method: "POST", url: url + path, headers: { authorization: `Bearer ${token}` }, body, timeout });
}

/** After an error of Dynatrace's own, the call may still have taken effect. */
function refusal({ status, text }: HttpReply): ActionOutcome {
  return { kind: status >= 500 ? "unknown" : "failed", detail: failureOf(status, text).message };
}

const ingested = z.object({ eventIngestResults: z.array(z.object({ status: z.string() })) });

export function dynatraceEvent(declared: z.output<typeof dynatraceEventSchema>): Effect {
  const { type, title, entitySelector, properties } = declared;
  const eventWith = (values: Arguments) => ({
    eventType: type,
    title: OWN_EVENT.prefix + fillText(title, values),
    ...(entitySelector && { entitySelector }),
    properties: Object.fromEntries(Object.entries(properties).map(([key, text]) => [key, fillText(text, values)])),
  });
  return {
    placeholders: placeholdersIn([title, properties]),
    preview: (values) => `Post an event to ${declared.url}\n${JSON.stringify(eventWith(values))}`,
    async apply(values, key) {
      const event = eventWith(values);
      const body = { ...event, properties: { ...event.properties, [OWN_EVENT.property]: key } };
      try {
        const reply = await post(declared, "/platform/classic/environment-api/v2/events/ingest", body);
        if (!reply.ok) return refusal(reply);
        const statuses = ingested.safeParse(jsonIn(reply.text)).data?.eventIngestResults.map(({ status }) => status);
        if (statuses?.includes("OK")) return { kind: "done", detail: "Dynatrace took the event." };
        if (!statuses) return { kind: "unknown", detail: "Dynatrace did not say whether it took the event." };
        return { kind: "failed", detail: `Dynatrace kept no event: ${statuses.join(", ") || "no entity matches"}.` };
      } catch (error) {
        return outcomeOfError(error);
      }
    },
  };
}

const WORKFLOWS = "/platform/automation/v1/workflows";
const ALREADY_RUN = 202;
/** A definition is a template, so the message goes in as the run's input and never into the definition. */
const MESSAGE = '{{ input()["message"] }}';

export function dynatraceWorkflow(declared: z.output<typeof dynatraceWorkflowSchema>): Effect {
  const { message, slack, email = [] } = declared;
  const audience = slack?.channel ?? email.join(", ");
  const task: JsonObject = slack
    ? { action: "dynatrace.slack:slack-send-message", input: { ...slack, message: MESSAGE } }
    : {
        action: "dynatrace.email:send-email",
        input: { to: email, cc: [], bcc: [], subject: "Nightdesk", content: MESSAGE },
      };
  // The id follows from the definition, so however often this runs there is one workflow.
  const id = digestOf(task).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
  const tasks = { notify: { name: "notify", ...task } };
  const workflow = {
    id,
    title: `Nightdesk: notify ${audience}`.slice(0, 200),
    type: "SIMPLE",
    isPrivate: false,
    tasks,
  };
  const textWith = (values: Arguments): string => fillText(message, values, slack ? escapeForSlack : undefined);
  return {
    placeholders: placeholdersIn(message),
    preview: (values) =>
      `Run a workflow on ${declared.url}, creating it if need be, that tells ${audience}:\n${textWith(values)}`,
    async apply(values, uniqueQualifier) {
      const run = (): Promise<HttpReply> =>
        post(declared, `${WORKFLOWS}/${id}/run`, { input: { message: textWith(values) }, uniqueQualifier });
      try {
        let reply = await run();
        if (reply.status === 404) {
          const created = await post(declared, WORKFLOWS, workflow);
          if (!created.ok) return { ...refusal(created), kind: "failed" };
          reply = await run();
        }
        if (!reply.ok) return refusal(reply);
        return {
          kind: "done",
          detail: `Dynatrace ${reply.status === ALREADY_RUN ? "had already started" : "started"} workflow ${id}.`,
        };
      } catch (error) {
        return outcomeOfError(error);
      }
    },
  };
}
