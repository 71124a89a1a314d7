import { Refusal } from "../core/errors.ts";
import { describeSubject, refOf, type SubjectRef, subjectKey } from "../core/subject.ts";
import { type Instant, toInstant, type Window } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import type { LedgerEntry, UsageEntry } from "./ledger/entry.ts";
import { type KnownAgent, knownAgents, workIn } from "./ledger/hours.ts";
import {
  type CallTotals,
  type ModelTotals,
  NO_CALLS,
  NO_MODEL_CALLS,
  plus,
  type ToolTotals,
  totalsOfCall,
  totalsOfUsage,
  Work,
} from "./ledger/totals.ts";
import { type AgentScope, inScope } from "./scope.ts";
import { settingsOf } from "./settings.ts";
import { type AgentState, type AgentsConfig, agentState } from "./state.ts";
import { classifyTool } from "./tools.ts";

export interface AgentView extends AgentState {
  readonly name: string;
  readonly environment: string;
  readonly namespace: string;
  readonly lastSeenAt?: Instant;
  readonly totals: CallTotals;
  readonly model: ModelTotals;
  /** One whose `basis` is not "declared" was classed by a guess, for the operator to confirm. */
  readonly tools: readonly ToolTotals[];
}

export interface RunView {
  readonly id: string;
  /** Oldest first. A reason's `source` names the step, by its `callId`, that an argument came from. */
  readonly steps: readonly LedgerEntry[];
  readonly modelCalls: readonly UsageEntry[];
  readonly totals: CallTotals;
  readonly model: ModelTotals;
  /** Whether only the latest steps are given, and summed. */
  readonly truncated: boolean;
}

const MAX_RUN_STEPS = 1000;

/** Those that were seen, and those that are declared and were not. */
async function allAgents(db: StateDatabase, config: AgentsConfig): Promise<KnownAgent[]> {
  const known = await knownAgents(db);
  const awaited = config.agents
    .filter((declared) => !known.some((agent) => inScope(declared, agent)))
    .map(({ name, environment = "", namespace = "" }) => ({ subject: name, environment, namespace, guarded: false }));
  return [...known, ...awaited].sort((a, b) => (a.subject + subjectKey(a) < b.subject + subjectKey(b) ? -1 : 1));
}

/** The one agent that a person means. */
export async function findAgent(db: StateDatabase, scope: AgentScope, config: AgentsConfig): Promise<SubjectRef> {
  const [agent, ...others] = (await allAgents(db, config)).filter((one) => inScope(scope, one));
  if (!agent)
    throw new Refusal("not-found", `There is no agent called ${scope.name}. \`nightdesk agents\` lists them.`);
  if (others.length === 0) return refOf(agent);
  const choices = [agent, ...others].map(describeSubject).join(", ");
  throw new Refusal("conflict", `That could be any of ${choices}. Give the environment or namespace, or "" for none.`);
}

/** By name, with their work in the whole hours that cover the window. */
export async function describeAgents(db: StateDatabase, config: AgentsConfig, window: Window): Promise<AgentView[]> {
  const work = await workIn(db, window);
  const views: AgentView[] = [];
  for (const agent of await allAgents(db, config)) {
    const { subject: name, environment, namespace, lastSeen } = agent;
    const { tools: used, model } = work.get(subjectKey(agent)) ?? new Work();
    const declared = settingsOf(config.agents, agent).tools;
    const tools = [...used.values()]
      .filter(({ totals }) => totals.calls > 0)
      .map((one) => {
        const now = classifyTool(one, declared.get(one.tool));
        return now.basis === "declared" || one.basis === "declared" ? { ...one, ...now } : one;
      })
      .sort((a, b) => b.totals.calls - a.totals.calls);
    views.push({
      name,
      environment,
      namespace,
      ...(await agentState(db, agent, config)),
      lastSeenAt: lastSeen === undefined ? undefined : toInstant(lastSeen),
      totals: tools.reduce((sum, { totals }) => plus(sum, totals), NO_CALLS),
      model,
      tools,
    });
  }
  return views;
}

/** With the model calls of the run's trace, since a guarded run may have an id of its own. */
export async function describeRun(db: StateDatabase, id: string): Promise<RunView> {
  const latest = async <Item>(table: "ledger" | "model_calls", runIds: string[]): Promise<Item[]> => {
    const query = db.selectFrom(table).select("data").where("run_id", "in", runIds).orderBy("time", "desc");
    const rows = await query
      .orderBy(table === "ledger" ? "row" : "position", "desc")
      .limit(MAX_RUN_STEPS)
      .execute();
    return rows.map(({ data }) => JSON.parse(data)).reverse();
  };
  const steps = await latest<LedgerEntry>("ledger", [id]);
  const modelCalls = await latest<UsageEntry>("model_calls", [
    ...new Set([id, ...steps.map(({ traceId }) => traceId ?? id)]),
  ]);
  if (steps.length + modelCalls.length === 0) throw new Refusal("not-found", `There is no run ${id}.`);
  return {
    id,
    steps,
    modelCalls,
    totals: steps.reduce((sum, step) => plus(sum, totalsOfCall(step)), NO_CALLS),
    model: modelCalls.reduce((sum, call) => plus(sum, totalsOfUsage(call)), NO_MODEL_CALLS),
    truncated: Math.max(steps.length, modelCalls.length) === MAX_RUN_STEPS,
  };
}
