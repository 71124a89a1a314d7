import { Readable } from "node:stream";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { ledgerCsv } from "../../agents/ledger/csv.ts";
import { OUTCOMES } from "../../agents/ledger/entry.ts";
import { ledger } from "../../agents/ledger/ledger.ts";
import { searchLedger } from "../../agents/ledger/search.ts";
import type { AgentScope } from "../../agents/scope.ts";
import { type AgentState, agentState, pauseAgent, resumeAgent, setMode } from "../../agents/state.ts";
import { describeAgents, describeRun, findAgent } from "../../agents/views.ts";
import { pageOfList } from "../../core/page.ts";
import { instant, positiveDuration } from "../../core/schemas.ts";
import type { SubjectRef } from "../../core/subject.ts";
import { HOUR, toInstant } from "../../core/time.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { Stamp } from "../../state/journal.ts";
import { type Api, byId, note, optionalBody, paging } from "../api.ts";

const place = { environment: z.string().optional(), namespace: z.string().optional() };
const params = z.object({ name: z.string() });

const filter = z.strictObject({
  agent: z.string().optional(),
  ...place,
  run: z.string().optional(),
  tool: z.string().optional(),
  outcome: z.string().toLowerCase().pipe(z.enum(OUTCOMES)).optional(),
  decision: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["allow", "hold", "deny"]))
    .optional(),
  search: z.string().trim().max(200).optional(),
  from: instant.optional(),
  to: instant.optional(),
});

export function agentRoutes(api: Api, { journal, config, clock, redact }: Nightdesk): void {
  const over = positiveDuration.prefault("24h").describe("How far back to sum, widened to whole hours");
  api.get(
    "/agents",
    {
      config: { allow: "viewer" },
      schema: { summary: "List agents, with their state, value and spend", querystring: paging.extend({ over }) },
    },
    async ({ query }) =>
      pageOfList(await describeAgents(journal.db, config, { from: clock() - query.over, to: clock() + HOUR }), query),
  );

  const change = (
    request: Pick<FastifyRequest, "principal"> & { params: { name: string }; body: Omit<AgentScope, "name"> },
    apply: (db: StateDatabase, agent: SubjectRef, stamp: Stamp) => Promise<boolean>,
  ): Promise<SubjectRef & AgentState & { changed: boolean }> =>
    journal.transact(async (db) => {
      const agent = await findAgent(db, { ...request.body, ...request.params }, config);
      const changed = await apply(db, agent, { at: toInstant(clock()), actor: request.principal.actor });
      return { ...agent, ...(await agentState(db, agent, config)), changed };
    });

  api.post(
    "/agents/:name/pause",
    {
      config: { allow: "approver" },
      schema: {
        summary: "Pause an agent",
        params,
        body: optionalBody({ ...place, reason: note.default("No reason was given.") }),
      },
    },
    (request) => change(request, (db, agent, stamp) => pauseAgent(db, agent, { reason: request.body.reason }, stamp)),
  );

  api.post(
    "/agents/:name/resume",
    { schema: { summary: "Resume an agent", params, body: optionalBody({ ...place, note: note.optional() }) } },
    (request) => change(request, (db, agent, stamp) => resumeAgent(db, agent, stamp, request.body.note)),
  );

  const mode = z.enum(["enforce", "shadow"]).nullable().describe("Null leaves it to the configuration");
  api.post(
    "/agents/:name/mode",
    { schema: { summary: "Enforce or shadow an agent's guard", params, body: z.strictObject({ ...place, mode }) } },
    (request) => change(request, (db, agent, stamp) => setMode(db, agent, request.body.mode ?? undefined, stamp)),
  );

  api.get(
    "/ledger",
    {
      config: { allow: "viewer" },
      schema: { summary: "Search agents' tool calls, newest first", querystring: filter.extend(paging.shape) },
    },
    ({ query }) => searchLedger(journal.db, query),
  );

  api.get(
    "/ledger.csv",
    { config: { allow: "viewer" }, schema: { summary: "Export agents' tool calls", querystring: filter } },
    ({ query }, reply) =>
      reply
        .type("text/csv; charset=utf-8")
        .header("content-disposition", 'attachment; filename="ledger.csv"')
        .send(Readable.from(ledgerCsv(journal.db, query, redact), { objectMode: false })),
  );

  api.get(
    "/ledger/:id",
    { config: { allow: "viewer" }, schema: { summary: "Get one tool call", params: byId } },
    (request) => ledger.entry(journal.db, request.params.id),
  );

  api.get(
    "/runs/:id",
    { config: { allow: "viewer" }, schema: { summary: "Get a run's steps and cost", params: byId } },
    (request) => describeRun(journal.db, request.params.id),
  );
}
