import { setTimeout as delay } from "node:timers/promises";
import { z } from "zod";
import { Refusal } from "../../core/errors.ts";
import { SECOND } from "../../core/time.ts";
import { similarTo } from "../../incidents/past/similar.ts";
import type { FollowUp } from "../../incidents/steering.ts";
import { getIncident } from "../../incidents/store.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { FORMATS } from "../../reports/postmortem/formats.ts";
import { postmortemOf } from "../../reports/postmortem/postmortem.ts";
import { type Api, byId, note, optionalBody } from "../api.ts";

const complaint = z.strictObject({
  text: note.describe('Such as "checkout slow since 14:05"'),
  timeZone: z.string().trim().min(1).max(64).default("UTC").describe("The zone of the times in the text"),
  environment: z.string().optional(),
  namespace: z.string().optional(),
});

const wait = z.coerce.number().min(0).max(60).default(20).describe("Seconds to wait for the reply");
const POLL_MS = 100;

export function steeringRoutes(api: Api, { journal: { db }, desk, archives, redact }: Nightdesk): void {
  api.post(
    "/incidents",
    {
      config: { allow: "approver" },
      schema: { summary: "Start an investigation from a report in plain words", body: complaint },
    },
    async ({ body, principal }, reply) => reply.code(201).send(await desk.investigate(body, principal.actor)),
  );

  const accept = optionalBody({ finding: z.string().optional().describe("The `finding` that was read") });
  api.post(
    "/incidents/:id/accept",
    { config: { allow: "approver" }, schema: { summary: "Accept its finding", params: byId, body: accept } },
    (request) => desk.command(request.params.id, { kind: "accept", ...request.body }, request.principal.actor),
  );

  async function awaitReply(id: string, number: number, seconds: number): Promise<FollowUp> {
    for (const end = performance.now() + seconds * SECOND; ; await delay(POLL_MS)) {
      const asked = (await getIncident(db, id)).steering.questions[number - 1];
      if (!asked) throw new Refusal("not-found", `${id} has no question ${number}.`);
      if (asked.reply || performance.now() >= end || !api.server.listening) return asked;
    }
  }

  api.post(
    "/incidents/:id/questions",
    {
      config: { allow: "approver" },
      schema: {
        summary: "Ask a follow-up question; 202 means that the reply is still to come",
        params: byId,
        body: z.strictObject({ question: note, wait }),
      },
    },
    async ({ params: { id }, body, principal }, reply) => {
      const { steering } = await desk.command(id, { kind: "ask", question: body.question }, principal.actor);
      const asked = await awaitReply(id, steering.questions.length, body.wait);
      return reply.code(asked.reply ? 200 : 202).send(asked);
    },
  );

  api.get(
    "/incidents/:id/questions/:number",
    {
      config: { allow: "viewer" },
      schema: {
        summary: "Get a follow-up question, with its reply once there is one",
        params: byId.extend({ number: z.coerce.number().int().min(1) }),
        querystring: z.object({ wait }),
      },
    },
    ({ params, query }) => awaitReply(params.id, params.number, query.wait),
  );

  api.get(
    "/incidents/:id/similar",
    {
      config: { allow: "viewer" },
      schema: { summary: "List similar past incidents, with what fixed them", params: byId },
    },
    ({ params }) => similarTo(db, params.id, archives),
  );

  const querystring = z.object({ format: z.enum(["md", "html", "json"]).default("md") });
  api.get(
    "/incidents/:id/postmortem",
    {
      config: { allow: "viewer" },
      schema: { summary: "Get an incident's postmortem, as Markdown, HTML or JSON", params: byId, querystring },
    },
    async ({ params, query: { format } }, reply) => {
      const postmortem = await postmortemOf(db, params.id, redact);
      return reply
        .type(`${FORMATS[format].type}; charset=utf-8`)
        .header("content-disposition", `attachment; filename="${postmortem.incident.id}-postmortem.${format}"`)
        .send(FORMATS[format].render(postmortem));
    },
  );
}
