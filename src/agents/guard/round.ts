import { type Decision, decideApproval, type InboxApproval, type Lapse } from "../../approvals/approval.ts";
import { requestApproval } from "../../approvals/request.ts";
import { getApproval } from "../../approvals/store.ts";
import { NIGHTDESK } from "../../core/actor.ts";
import { digestOf, type IdMaker } from "../../core/digest.ts";
import { Refusal } from "../../core/errors.ts";
import { type SubjectRef, sameSubject, subjectKey } from "../../core/subject.ts";
import { type Instant, MINUTE, toInstant, toMs } from "../../core/time.ts";
import type { StateDatabase } from "../../state/database.ts";
import { type AppraisedCall, appraise } from "../appraise.ts";
import { chargesOf } from "../budgets.ts";
import type { RunContext, Step, ToolCall } from "../call.ts";
import type { LearnedLimits } from "../conduct/check.ts";
import type { Fleet } from "../conduct/fleet.ts";
import { isBreach } from "../declared.ts";
import { Accounts } from "../ledger/accounts.ts";
import { Book } from "../ledger/book.ts";
import type { GuardRecord, LedgerEntry } from "../ledger/entry.ts";
import { requireEntry } from "../ledger/ledger.ts";
import { withOutcome } from "../ledger/outcome.ts";
import { learn, observe, type Profile } from "../provenance/profile.ts";
import type { Reason } from "../reason.ts";
import { Roster } from "../roster.ts";
import { type Ruling, rule } from "../ruling.ts";
import { type AgentSettings, settingsOf } from "../settings.ts";
import { type AgentState, type AgentsConfig, agentState } from "../state.ts";
import type { HeldCall } from "./held-call.ts";
import { type HoldEvent, heldCallsOf, lapseOf, recordHold } from "./holds.ts";
import type { Profiles, Runs } from "./memory.ts";
import type { ResultReport, Verdict } from "./protocol.ts";
import { fallbackOf, verdictOf } from "./verdict.ts";

/** A call as a client put it. Without `steps`, those that were reported for the run are used. */
export interface Question extends Omit<ToolCall, "time">, Omit<RunContext, "steps"> {
  readonly traceId?: string;
  readonly steps?: readonly Step[];
}

export interface RoundContext {
  readonly config: AgentsConfig;
  readonly fleet: Pick<Fleet, "learned">;
  readonly newId: IdMaker;
  readonly runs: Runs;
  readonly profiles: Profiles;
}

/** What holds for one agent throughout a round. */
interface Standing extends Pick<AgentState, "pause" | "mode" | "guardedAt"> {
  readonly settings: AgentSettings;
  readonly learned?: LearnedLimits;
}

/** After this, a call that has not reported has an unknown outcome. A later report still counts. */
const REPORT_WITHIN_MS = 5 * MINUTE;
/** How long an approval given at the last moment waits for its agent. */
const COLLECT_WITHIN_MS = MINUTE;
const MAX_HELD_CALLS = 50;
const MAX_SHOWN_REQUEST = 2000;

const TOO_MANY_HELD: Reason = {
  check: "inbox",
  decision: "deny",
  message: `${MAX_HELD_CALLS} calls of this agent are already waiting for a person.`,
};

/** One transaction of the guard. Its jobs run in turn, each seeing what those before it decided and spent. */
export class Round {
  readonly book: Book;
  readonly #db: StateDatabase;
  readonly #now: number;
  readonly #at: Instant;
  readonly #context: RoundContext;
  readonly #accounts: Accounts;
  readonly #roster: Roster;
  readonly #standings = new Map<string, Standing>();
  readonly #held = new Map<string, number>();

  constructor(db: StateDatabase, now: number, context: RoundContext) {
    this.book = new Book(db);
    this.#db = db;
    this.#now = now;
    this.#at = toInstant(now);
    this.#context = context;
    this.#accounts = new Accounts(db, "guarded");
    this.#roster = new Roster(db);
  }

  async save(): Promise<void> {
    await this.#accounts.save();
    await this.book.save();
  }

  async check(id: string, question: Question): Promise<Verdict> {
    const { agent, runId, callId, tool, args, traceId, request, instructions } = question;
    const { config, runs, profiles } = this.#context;
    const known = this.book.get(id);
    if (known?.guard) {
      if (sameSubject(known.agent, agent) && digestOf(known.args ?? null) === digestOf(args ?? null))
        return this.ask(id);
      throw new Refusal(
        "conflict",
        `The call id ${callId} was already used with other arguments. Make a new one for each call.`,
      );
    }
    // Telemetry may have shown the call first, but then not as another agent's.
    if (known?.authenticated && known.agent.subject !== agent.subject) {
      throw new Refusal("conflict", `The call id ${callId} belongs to a call of another agent.`);
    }
    const standing = await this.#standingOf(agent);
    const objection = standing.guardedAt === undefined && (await this.#roster.objection(agent, true));
    if (objection) throw new Refusal("conflict", objection);
    const { description, annotations } = question;
    const { effect, basis, value, beneficiary } = appraise(question, standing.settings);
    const time = this.#now;
    // Spreading one object into the next is the slowest way to make it, and this runs for every call.
    const call = {
      agent,
      runId,
      callId,
      tool,
      args,
      time,
      effect,
      basis,
      value,
      beneficiary,
      description,
      annotations,
    };
    const steps = question.steps ?? (await runs.reported(this.#db, call));
    const run = { request, instructions, steps };
    const enforced = standing.mode === "enforce";
    const profile = await profiles.of(this.#db, agent);
    let { decision, reasons } = await this.#rule(call, run, standing, profile);
    if (enforced && decision === "hold" && !(await this.#takeSeat(agent))) {
      [decision, reasons] = ["deny", [TOO_MANY_HELD, ...reasons]];
    }
    // A call that was stopped teaches nothing, or repeating an attack would make a habit of it.
    const absorb = decision === "allow" ? learn : enforced ? undefined : observe;
    if (absorb) profiles.set(agent, absorb(profile, call, run));

    const guard = { decision, reasons, enforced };
    const runsNow = decision === "allow" || !enforced;
    const entry: LedgerEntry = {
      id: known?.id ?? id,
      agent,
      runId,
      callId,
      tool,
      args,
      time,
      effect,
      basis,
      value,
      beneficiary,
      at: this.#at,
      traceId,
      broke: reasons.filter(isBreach),
      authenticated: true,
      guard,
      outcome: runsNow ? "running" : "blocked",
      reversible: false,
    };
    if (runsNow) await this.#letRun(entry, standing);
    else if (decision === "hold") await this.#hold(entry, guard, request);
    else this.book.put(entry);
    return runsNow ? verdictOf(entry, fallbackOf(agent, effect, standing.mode, config)) : this.ask(id);
  }

  /** The verdict as it stands. This is where an approved call is let through, since its agent is known to be there. */
  async ask(id: string): Promise<Verdict> {
    const before = requireEntry(this.book.get(id), id);
    const approval = before.outcome === "held" ? await this.#review(before, true) : undefined;
    const { mode } = await this.#standingOf(before.agent);
    const fallback = fallbackOf(before.agent, before.effect, mode, this.#context.config);
    return verdictOf(this.book.get(id) ?? before, fallback, approval?.expiresAt);
  }

  async report(id: string, { failed = false, result, omitted }: ResultReport): Promise<void> {
    const entry = requireEntry(this.book.get(id), id);
    const { agent, callId, tool, args, outcome } = entry;
    if (outcome === "held" || outcome === "blocked")
      throw new Refusal("conflict", `${id} is ${outcome}, so it can have no result.`);
    if (outcome !== "running" && outcome !== "unknown") return;
    await this.#context.runs.add(this.#db, entry, { callId, tool, args, result, partial: omitted });
    this.book.put(withOutcome(entry, { failed, result, omitted }, settingsOf(this.#context.config.agents, agent)));
  }

  /** For a held call that its client gave up on. One that was let through at that very moment never ran either. */
  async cancel(id: string): Promise<void> {
    const entry = requireEntry(this.book.get(id), id);
    const { guard, outcome } = entry;
    if (!guard?.approvalId || (outcome !== "held" && outcome !== "running")) return;
    const { approvalId } = guard;
    const note = "The agent stopped waiting for it.";
    if ((await getApproval(this.#db, approvalId)).status === "pending")
      await this.#record(id, { type: "approval.settled", approvalId, status: "withdrawn", note }, NIGHTDESK);
    this.book.put({ ...entry, outcome: "blocked", guard: { ...guard, lapse: note } });
  }

  async decide({ id, owner }: InboxApproval, decision: Decision, actor: string): Promise<void> {
    await this.#record(owner, decideApproval(await getApproval(this.#db, id), decision, this.#now), actor);
    await this.#review(requireEntry(this.book.get(owner), owner), false);
  }

  /** For a call that is past its time. */
  async giveUp(id: string): Promise<void> {
    const entry = this.book.get(id);
    if (entry?.outcome === "held") await this.#review(entry, false);
    else if (entry?.outcome === "running" && this.book.dueOf(id) <= this.#now)
      this.book.put({ ...entry, outcome: "unknown" });
  }

  async #standingOf(agent: SubjectRef): Promise<Standing> {
    const key = subjectKey(agent);
    const known = this.#standings.get(key);
    if (known) return known;
    const { config, fleet } = this.#context;
    const { pause, mode, guardedAt } = await agentState(this.#db, agent, config);
    const standing = {
      pause,
      mode,
      guardedAt,
      settings: settingsOf(config.agents, agent),
      learned: fleet.learned(agent),
    };
    this.#standings.set(key, standing);
    return standing;
  }

  async #rule(
    call: AppraisedCall,
    run: RunContext,
    { settings, pause, learned }: Standing,
    profile: Profile,
  ): Promise<Ruling> {
    const spent = await this.#accounts.spent(chargesOf(call, settings), this.#now);
    const { name, tools, rules, budgets } = settings;
    return rule(call, run, { name, tools, rules, budgets, pause, spent, profile, learned });
  }

  /** Whatever runs is charged, also when a person or shadow mode lets it past a budget. */
  #letRun(running: LedgerEntry, { settings }: Standing, again = false): Promise<void> {
    this.book.put(running, { due: this.#now + REPORT_WITHIN_MS, again });
    return this.#accounts.charge(chargesOf(running, settings), this.#now);
  }

  /** An agent in a loop must not bury the inbox. */
  async #takeSeat(agent: SubjectRef): Promise<boolean> {
    const held = this.#held.get(subjectKey(agent)) ?? (await heldCallsOf(this.#db, agent));
    this.#held.set(subjectKey(agent), held + 1);
    return held < MAX_HELD_CALLS;
  }

  async #hold(entry: LedgerEntry, guard: GuardRecord, request: string | undefined): Promise<void> {
    const { id: owner, agent, runId, tool, args = {}, value } = entry;
    const userRequest = request?.slice(-MAX_SHOWN_REQUEST);
    const held: HeldCall = { kind: "call", agent, runId, tool, args, value, userRequest, reasons: guard.reasons };
    const terms = {
      id: this.#context.newId("apr"),
      owner,
      now: this.#now,
      expiryMs: this.#context.config.guard.holdExpiry,
    };
    await this.#record(owner, requestApproval(held, terms), NIGHTDESK);
    this.book.put(
      { ...entry, outcome: "held", guard: { ...guard, approvalId: terms.id } },
      { due: this.#now + terms.expiryMs },
    );
  }

  /** Brings a held call into line with its approval and its agent's state. */
  async #review(entry: LedgerEntry, asked: boolean): Promise<InboxApproval> {
    const guard = entry.guard as GuardRecord;
    const approval = await getApproval(this.#db, guard.approvalId ?? "");
    const { status, expiresAt, settledBy } = approval;
    const standing = await this.#standingOf(entry.agent);
    const { pause, mode } = standing;
    const block = (lapse: string): void =>
      void this.book.put({ ...entry, outcome: "blocked", guard: { ...guard, lapse } });
    const end = async (lapse: Lapse, note?: string): Promise<string> => {
      await this.#record(
        entry.id,
        { type: "approval.settled", approvalId: approval.id, status: lapse, note },
        NIGHTDESK,
      );
      return lapseOf({ ...approval, status: lapse, note });
    };
    if (status === "pending") {
      if (this.#now >= toMs(expiresAt)) block(await end("expired"));
      else if (mode === "enforce" && pause) block(await end("withdrawn", "The agent was paused."));
      else if (mode === "shadow" && asked) {
        await end("withdrawn", "The guard is now in shadow mode, so the call ran.");
        await this.#letRun({ ...entry, outcome: "running", guard: { ...guard, enforced: false } }, standing, true);
      }
    } else if (status !== "approved") block(lapseOf(approval));
    else if (this.#now >= toMs(expiresAt) + COLLECT_WITHIN_MS)
      block("It was approved, but the agent was no longer waiting.");
    else if (!asked) this.book.put(entry, { due: toMs(expiresAt) + COLLECT_WITHIN_MS });
    else {
      const { runs, profiles } = this.#context;
      const run = { request: (approval.request as HeldCall).userRequest, steps: await runs.latest(this.#db, entry) };
      const profile = await profiles.of(this.#db, entry.agent);
      const unseen = (await this.#rule(entry, run, standing, profile)).reasons.find((reason) =>
        isNews(reason, guard.reasons),
      );
      if (unseen && mode === "enforce") block(`It was approved, but things have changed. ${unseen.message}`);
      else {
        profiles.set(entry.agent, learn(profile, entry, run));
        await this.#letRun(
          { ...entry, outcome: "running", guard: { ...guard, approvedBy: settledBy } },
          standing,
          true,
        );
      }
    }
    return approval;
  }

  #record(owner: string, event: HoldEvent, actor: string): Promise<void> {
    return recordHold(this.#db, owner, event, { at: this.#at, actor });
  }
}

/** Whether the person who approved a call cannot have weighed this reason. A budget's figures move with each call. */
function isNews(reason: Reason, shown: readonly Reason[]): boolean {
  const same = ({ check, message }: Reason): boolean =>
    check === reason.check && (check === "budget" || message === reason.message);
  return reason.decision === "deny" || (isBreach(reason) && !shown.some(same));
}
