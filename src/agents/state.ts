import { digestOf } from "../core/digest.ts";
import { describeSubject, refOf, type SubjectRef, subjectKey } from "../core/subject.ts";
import { type Instant, toInstant, toMs } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import { append, lastIn, readStream, type Stamp } from "../state/journal.ts";
import { precompiled } from "../state/precompiled.ts";
import { type AgentSettings, type GuardSettings, type Mode, settingsOf } from "./settings.ts";

export interface Pause extends Stamp {
  readonly reason: string;
  readonly incidentId?: string;
}

export type AgentEvent = { readonly agent: SubjectRef } & (
  | { readonly type: "agent.paused"; readonly reason: string; readonly incidentId?: string }
  | { readonly type: "agent.resumed"; readonly note?: string }
  /** With no mode, the configuration decides again. */
  | { readonly type: "agent.mode"; readonly mode?: Mode }
);

export interface ShadowEvent {
  readonly type: "guard.shadow";
  readonly on: boolean;
}

export interface AgentState {
  readonly pause?: Pause;
  readonly mode: Mode;
  /** What a pause can do. Only an "enforced" agent is stopped by one; an "observed" agent has never asked the guard. */
  readonly control: "enforced" | "shadow" | "observed";
  /** When it last asked the guard. */
  readonly guardedAt?: Instant;
}

export interface AgentsConfig {
  readonly agents: readonly AgentSettings[];
  readonly guard: GuardSettings;
}

/** What people and policies have set. */
interface Switches {
  readonly pause?: Pause;
  readonly mode?: Mode;
}

const GUARD_STREAM = "guard";

const agentRow = precompiled((db, { agent }: { agent: string }) =>
  db.selectFrom("agents").select(["state", "guarded_at"]).where("agent", "=", agent),
);

async function readAgent(db: StateDatabase, agent: SubjectRef): Promise<Switches & { guardedAt?: Instant }> {
  const [row] = await agentRow(db, { agent: subjectKey(agent) });
  return { ...JSON.parse(row?.state ?? "{}"), guardedAt: row?.guarded_at ? toInstant(row.guarded_at) : undefined };
}

function streamOf(agentKey: string): string {
  return `agent-${digestOf(agentKey).slice(0, 16)}`;
}

/** The latest pause of each agent that has had one. It has no `to` while it lasts. */
export async function lastPauses(db: StateDatabase): Promise<{ agent: SubjectRef; from: number; to?: number }[]> {
  const pauses = [];
  for (const row of await db.selectFrom("agents").select("agent").execute()) {
    const events = await readStream<AgentEvent>(db, streamOf(row.agent));
    const paused = events.findLast(({ type }) => type === "agent.paused");
    const resumed = events.find(({ type, seq }) => type === "agent.resumed" && seq > (paused?.seq ?? 0));
    if (paused) pauses.push({ agent: paused.agent, from: toMs(paused.at), to: resumed && toMs(resumed.at) });
  }
  return pauses;
}

async function record(db: StateDatabase, event: AgentEvent, { pause, mode }: Switches, stamp: Stamp): Promise<true> {
  const agent = subjectKey(event.agent);
  const stream = streamOf(agent);
  await append(db, stream, (await lastIn(db, stream))?.seq ?? 0, [{ ...event, agent: refOf(event.agent) }], stamp);
  const state = JSON.stringify({ pause, mode });
  await db
    .insertInto("agents")
    .values({ agent, state })
    .onConflict((conflict) => conflict.column("agent").doUpdateSet({ state }))
    .execute();
  return true;
}

export async function isShadowForAll(db: StateDatabase): Promise<boolean> {
  return (await lastIn<ShadowEvent>(db, GUARD_STREAM))?.on ?? false;
}

export async function agentState(db: StateDatabase, agent: SubjectRef, config: AgentsConfig): Promise<AgentState> {
  const { pause, mode: chosen, guardedAt } = await readAgent(db, agent);
  const own = chosen ?? settingsOf(config.agents, agent).mode ?? config.guard.mode;
  const mode = (await isShadowForAll(db)) ? "shadow" : own;
  const control = guardedAt === undefined ? "observed" : mode === "shadow" ? mode : "enforced";
  return { pause, mode, control, guardedAt };
}

// Each of these runs inside the caller's transaction, and gives false when it changed nothing.

export async function pauseAgent(
  db: StateDatabase,
  agent: SubjectRef,
  why: Pick<Pause, "reason" | "incidentId">,
  stamp: Stamp,
): Promise<boolean> {
  const { pause, mode } = await readAgent(db, agent);
  return !pause && record(db, { type: "agent.paused", agent, ...why }, { mode, pause: { ...why, ...stamp } }, stamp);
}

/** Only a person resumes an agent. */
export async function resumeAgent(db: StateDatabase, agent: SubjectRef, stamp: Stamp, note?: string): Promise<boolean> {
  const { pause, mode } = await readAgent(db, agent);
  return pause !== undefined && record(db, { type: "agent.resumed", agent, note }, { mode }, stamp);
}

export async function setMode(
  db: StateDatabase,
  agent: SubjectRef,
  mode: Mode | undefined,
  stamp: Stamp,
): Promise<boolean> {
  const before = await readAgent(db, agent);
  return before.mode !== mode && record(db, { type: "agent.mode", agent, mode }, { ...before, mode }, stamp);
}

export async function setShadowForAll(db: StateDatabase, on: boolean, stamp: Stamp): Promise<boolean> {
  const last = await lastIn<ShadowEvent>(db, GUARD_STREAM);
  if ((last?.on ?? false) === on) return false;
  await append<ShadowEvent>(db, GUARD_STREAM, last?.seq ?? 0, [{ type: "guard.shadow", on }], stamp);
  return true;
}

export function describeSwitch(event: (AgentEvent | ShadowEvent) & Stamp): string {
  const { actor } = event;
  if (event.type === "guard.shadow") return `${actor} turned shadow mode ${event.on ? "on" : "off"} for all agents.`;
  const agent = describeSubject(event.agent);
  switch (event.type) {
    case "agent.paused":
      return `${actor} paused ${agent}: ${event.reason}`;
    case "agent.resumed":
      return `${actor} resumed ${agent}${event.note ? `: ${event.note}` : "."}`;
    case "agent.mode":
      return `${actor} set the guard of ${agent} to ${event.mode ?? "its configured mode"}.`;
  }
}
