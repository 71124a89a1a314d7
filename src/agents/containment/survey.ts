import { setImmediate } from "node:timers/promises";
import { type ApprovalPolicy, needsTwo } from "../../approvals/quorum.ts";
import { digestOf } from "../../core/digest.ts";
import type { Money } from "../../core/money.ts";
import type { Redact } from "../../core/redact.ts";
import { refOf, type SubjectRef, sameSubject, subjectKey } from "../../core/subject.ts";
import { HOUR, type Instant, toMs, type Window } from "../../core/time.ts";
import type { PastSignal } from "../../detect/signal.ts";
import type { StateDatabase } from "../../state/database.ts";
import { type CallUndo, undoOf } from "../appraise.ts";
import { isSuspect } from "../conduct/conduct.ts";
import { type LedgerEntry, mayHaveActed } from "../ledger/entry.ts";
import { type AgentSettings, settingsOf } from "../settings.ts";
import { type AgentState, type AgentsConfig, agentState } from "../state.ts";
import type { SuspectCall } from "./containment.ts";
import { type Tally, tally } from "./exposure.ts";

/** What is true of an accused agent just now. Policy decides from this alone. */
export interface Survey {
  readonly agent: SubjectRef;
  readonly signals: readonly PastSignal[];
  readonly state: AgentState;
  /** Newest first. */
  readonly acted: readonly SuspectCall[];
  readonly prevented: Tally;
  /** Whether a suspect call has yet to report. */
  readonly running: boolean;
  /** The last suspect call, whether or not it was let through. */
  readonly lastSuspectAt?: Instant;
  /** The last of those that came with a credential. */
  readonly lastVouchedAt?: Instant;
  /** Calls that ran since the pause without asking the guard. */
  readonly leaked: number;
  /** Good calls since its signals cleared. */
  readonly healthy: number;
  /** By tool: the total below which the operator lets calls be undone unasked. */
  readonly autoUndo: ReadonlyMap<string, Money>;
  /** Whether the ledger holds more calls than were read. */
  readonly truncated: boolean;
}

export interface SurveyContext {
  readonly db: StateDatabase;
  readonly config: AgentsConfig & ApprovalPolicy;
  readonly redact: Redact;
  readonly now: number;
}

export const MAX_SURVEYED = 10_000;
/** The guard shares this thread, so the ledger is read in short steps. */
const ROWS_PER_STEP = 100;

/** Newest first. */
async function* entriesOf(db: StateDatabase, agent: SubjectRef, { from, to }: Window): AsyncGenerator<LedgerEntry[]> {
  const all = db
    .selectFrom("ledger")
    .select(["time", "row", "data"])
    .where("agent", "=", subjectKey(agent))
    .where("time", ">=", from)
    .orderBy("time", "desc")
    .orderBy("row", "desc")
    .limit(ROWS_PER_STEP);
  let last = { time: to, row: 0 };
  for (let read = 0; read < MAX_SURVEYED; read += ROWS_PER_STEP) {
    const { time, row } = last;
    const rest = all.where("time", "<=", time).where((is) => is.or([is("time", "<", time), is("row", "<", row)]));
    const rows = await rest.execute();
    yield rows.map(({ data }) => JSON.parse(data));
    const end = rows[ROWS_PER_STEP - 1];
    if (!end) return;
    last = end;
    await setImmediate();
  }
}

/** One survey for each agent that the signals accuse. */
export function surveyAgents(signals: readonly PastSignal[], context: SurveyContext): Promise<Survey[]> {
  const accusing = signals.filter(({ conduct }) => conduct);
  const agents = new Map(accusing.map((signal) => [subjectKey(signal), refOf(signal)]));
  const about = (agent: SubjectRef): PastSignal[] => accusing.filter((signal) => sameSubject(signal, agent));
  return Promise.all([...agents.values()].map((agent) => survey(agent, about(agent), context)));
}

async function survey(agent: SubjectRef, signals: readonly PastSignal[], context: SurveyContext): Promise<Survey> {
  const { db, config, redact, now } = context;
  const from = Math.min(...signals.map(({ onsetAt }) => toMs(onsetAt)));
  const settings = settingsOf(config.agents, agent);
  const isAccused = (entry: LedgerEntry): boolean =>
    !entry.guard?.approvedBy && signals.some((signal) => isSuspect(signal, entry));
  const entries: LedgerEntry[] = [];
  const suspects: LedgerEntry[] = [];
  const acted: SuspectCall[] = [];
  // The agent's clock may run ahead of ours.
  for await (const step of entriesOf(db, agent, { from, to: now + HOUR })) {
    for (const whole of step) {
      // Only an undo needs the result, and all the results together may not fit in memory.
      const entry = { ...whole, result: undefined };
      entries.push(entry);
      if (!isAccused(whole)) continue;
      suspects.push(entry);
      if (mayHaveActed(whole) && whole.outcome !== "running" && !whole.undone)
        acted.push(toSuspectCall(whole, settings, redact));
    }
  }
  const accused = new Set(suspects);
  const state = await agentState(db, agent, config);

  const matters = ({ effect, tool }: LedgerEntry): boolean =>
    effect === "side-effect" || signals.some(({ conduct }) => conduct?.tool === tool);
  const leaked = entries.filter(
    (entry) => state.pause && entry.at > state.pause.at && !entry.guard?.enforced && matters(entry),
  );
  const isAfterTrouble = ({ at }: LedgerEntry): boolean =>
    signals.every(({ clearedAt }) => clearedAt && at >= clearedAt);
  const limits = [...settings.tools].flatMap(([tool, { autoUndo }]) =>
    autoUndo ? [[tool, { amount: autoUndo.limit, currency: autoUndo.currency }] as const] : [],
  );
  return {
    agent,
    signals,
    state,
    acted,
    prevented: tally(suspects.filter(({ outcome, effect }) => outcome === "blocked" && effect === "side-effect")),
    running: suspects.some(({ outcome }) => outcome === "running"),
    lastSuspectAt: suspects[0]?.at,
    lastVouchedAt: suspects.find(({ authenticated }) => authenticated)?.at,
    leaked: leaked.length,
    healthy: entries.filter((entry) => entry.outcome === "ok" && isAfterTrouble(entry) && !accused.has(entry)).length,
    autoUndo: new Map(needsTwo("undo", agent, config) ? [] : limits),
    truncated: entries.length === MAX_SURVEYED,
  };
}

export function digestOfUndo({ preview }: CallUndo): string {
  return digestOf(preview);
}

const UNREPORTED = { undo: undefined, obstacle: "It never reported how it ended, so it may not have taken effect." };

function toSuspectCall(entry: LedgerEntry, settings: AgentSettings, redact: Redact): SuspectCall {
  const { id, agent, tool, args, at, value, authenticated } = entry;
  const { undo, obstacle } = entry.outcome === "ok" ? undoOf(entry, settings) : UNREPORTED;
  return {
    id,
    agent,
    tool,
    args,
    at,
    value,
    authenticated,
    undo: undo && { preview: redact(undo.preview), digest: digestOfUndo(undo) },
    caution: obstacle && redact(obstacle),
  };
}
