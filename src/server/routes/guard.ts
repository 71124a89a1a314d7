import { z } from "zod";
import type { Principal } from "../../access/principal.ts";
import type { AgentName } from "../../agents/guard/protocol.ts";
import { inScope } from "../../agents/scope.ts";
import { reportsFailure } from "../../agents/spans/content.ts";
import { isShadowForAll, setShadowForAll } from "../../agents/state.ts";
import { leavesOf } from "../../agents/values.ts";
import { MIB } from "../../core/bytes.ts";
import { Refusal } from "../../core/errors.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import { isTooDeep, MAX_DEPTH } from "../../core/json.ts";
import { describeSubject, type SubjectRef } from "../../core/subject.ts";
import { SECOND, toInstant } from "../../core/time.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { type Api, optionalBody } from "../api.ts";

const MAX_BODY_BYTES = 8 * MIB;
const MAX_WAIT_SECONDS = 55;

const name = z.string().min(1).max(255);
/** A commit looks up the ids of all its jobs at once, so one that PostgreSQL cannot read would fail other agents' calls. */
const byId = z.object({ id: z.string().regex(/^[\w-]+$/, "expected the id that the guard gave the call") });
/** The body was parsed from JSON, so only its depth is left to check. */
const json = z.unknown().refine((value) => !isTooDeep(value), `nested more than ${MAX_DEPTH} deep`) as z.ZodType<Json>;
const args = json.refine(
  (value) => typeof value === "object" && value !== null && !Array.isArray(value),
  "expected an object of named arguments",
) as z.ZodType<JsonObject>;

/** Others write results, so nesting one deeply must neither hide its text from the guard nor get the request refused. */
const result = (z.unknown() as z.ZodType<Json>).transform((value) =>
  isTooDeep(value)
    ? leavesOf(value, { withKeys: true })
        .map(({ text }) => text)
        .join("\n")
    : value,
);

const agentName = {
  agent: name,
  environment: z.string().max(255).optional(),
  namespace: z.string().max(255).optional(),
};

const toolDescription = {
  tool: name,
  description: z.string().optional(),
  annotations: z.object({ readOnlyHint: z.boolean().optional(), destructiveHint: z.boolean().optional() }).optional(),
};

const step = z.strictObject({
  callId: z.string(),
  tool: name,
  args: args.optional(),
  result: result.optional(),
  mark: name.optional(),
});

const checkRequest = z.strictObject({
  ...agentName,
  ...toolDescription,
  callId: name,
  args,
  runId: name.optional(),
  traceId: z
    .string()
    .toLowerCase()
    .regex(/^[0-9a-f]{32}$/, "expected 32 hexadecimal digits")
    .optional(),
  request: z.string().optional(),
  instructions: z.string().optional(),
  steps: z.array(z.union([name, step], "expected a mark, or a step with a callId, a tool and named args")).optional(),
});

function agentOf({ agent: subject, environment, namespace }: AgentName, { agent: scope }: Principal): SubjectRef {
  const agent = {
    subject,
    environment: environment ?? scope?.environment ?? "",
    namespace: namespace ?? scope?.namespace ?? "",
  };
  if (!scope || inScope(scope, agent)) return agent;
  const holder = `${describeSubject({ ...scope, subject: scope.name })}${scope.environment ? "" : " with no environment"}`;
  const mend =
    "Make one with `nightdesk tokens create NAME --agent AGENT --environment ENVIRONMENT [--namespace NAMESPACE]`.";
  throw new Refusal(
    "forbidden",
    `This token speaks only for the agent ${holder}, not for ${describeSubject(agent)}. ${mend}`,
  );
}

export function guardRoutes(api: Api, { guard, health, journal, clock }: Nightdesk): void {
  const forAgents = { config: { allow: "agent" }, bodyLimit: MAX_BODY_BYTES } as const;
  const waits = new Set<AbortController>();
  api.addHook("preClose", async () => {
    for (const wait of waits) wait.abort();
  });

  api.post(
    "/guard/calls",
    { ...forAgents, schema: { summary: "Ask before a tool call", body: z.compile(checkRequest) } },
    async ({ body, principal }) => {
      const verdict = await guard.check({
        agent: agentOf(body, principal),
        runId: body.runId ?? body.traceId ?? body.callId,
        traceId: body.traceId,
        callId: body.callId,
        tool: body.tool,
        description: body.description,
        annotations: body.annotations,
        args: body.args,
        request: body.request,
        instructions: body.instructions,
        steps: body.steps,
      });
      health.meters.ruled(verdict.decision);
      return verdict;
    },
  );

  const wait = z.coerce.number().min(0).max(MAX_WAIT_SECONDS).default(0).describe("Seconds to wait while it is held");
  api.get(
    "/guard/calls/:id",
    {
      config: forAgents.config,
      schema: { summary: "Wait for a held call's verdict", params: byId, querystring: z.object({ wait }) },
    },
    async ({ params, query, principal }, reply) => {
      const waiting = new AbortController();
      const timer = setTimeout(() => waiting.abort(), query.wait * SECOND);
      reply.raw.once("close", () => waiting.abort());
      waits.add(waiting);
      try {
        return await guard.wait(params.id, principal.agent, waiting.signal);
      } finally {
        clearTimeout(timer);
        waits.delete(waiting);
      }
    },
  );

  api.post(
    "/guard/calls/:id/cancel",
    { config: forAgents.config, schema: { summary: "Give up on a held call", params: byId } },
    async ({ params, principal }) => {
      await guard.cancel(params.id, principal.agent);
      return {};
    },
  );

  const report = optionalBody({
    failed: z.boolean().optional(),
    omitted: z.boolean().optional(),
    result: result.optional(),
  });
  api.post(
    "/guard/calls/:id/result",
    { ...forAgents, schema: { summary: "Report how a call ended", params: byId, body: report } },
    async ({ params, body, principal }) => {
      await guard.report(params.id, principal.agent, {
        ...body,
        failed: body.failed || reportsFailure(body.result),
      });
      return {};
    },
  );

  const tools = z.strictObject({ ...agentName, tools: z.array(z.strictObject(toolDescription)).max(1000) });
  api.post(
    "/guard/tools",
    {
      ...forAgents,
      schema: { summary: "Learn what to do about each tool when Nightdesk is unreachable", body: tools },
    },
    ({ body, principal }) => guard.fallbacks(agentOf(body, principal), body.tools),
  );

  api.get(
    "/guard/shadow",
    { config: { allow: "viewer" }, schema: { summary: "Whether all agents are in shadow mode" } },
    async () => ({
      on: await isShadowForAll(journal.db),
    }),
  );

  api.post(
    "/guard/shadow",
    { schema: { summary: "Turn shadow mode on or off for all agents", body: z.strictObject({ on: z.boolean() }) } },
    async ({ body, principal: { actor } }) => {
      await journal.transact((db) => setShadowForAll(db, body.on, { at: toInstant(clock()), actor }));
      return body;
    },
  );
}
