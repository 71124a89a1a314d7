import { EventEmitter, once } from "node:events";
import type { Decision, InboxApproval } from "../../approvals/approval.ts";
import type { IdMaker } from "../../core/digest.ts";
import { Refusal } from "../../core/errors.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import { type Clock, DAY, MINUTE, SECOND } from "../../core/time.ts";
import { isShared } from "../../state/database.ts";
import type { Journal } from "../../state/journal.ts";
import type { Fleet } from "../conduct/fleet.ts";
import { dropExpiredCharges } from "../ledger/accounts.ts";
import { entryId } from "../ledger/book.ts";
import { readAhead } from "../provenance/trace.ts";
import { type AgentScope, inScope } from "../scope.ts";
import { settingsOf } from "../settings.ts";
import { type AgentsConfig, agentState } from "../state.ts";
import { classifyTool } from "../tools.ts";
import { GroupCommit } from "./group-commit.ts";
import { Profiles, Runs } from "./memory.ts";
import type { CheckRequest, ResultReport, ToolDescription, ToolsReply, Verdict } from "./protocol.ts";
import { type Question, Round } from "./round.ts";
import { fallbackOf } from "./verdict.ts";

export interface GuardOptions {
  readonly journal: Journal;
  readonly config: AgentsConfig;
  readonly fleet: Pick<Fleet, "learned">;
  readonly clock: Clock;
  readonly newId: IdMaker;
}

/** How soon a waiting agent learns of a pause or a change of mode. It learns of a person's decision at once. */
const LOOK_AGAIN_MS = SECOND;
const TIDY_EVERY_MS = MINUTE;
const OVERDUE_PER_SWEEP = 1000;

/** The live guard. Nothing is answered before it is on disk. */
export class Guard {
  readonly #options: GuardOptions;
  readonly #commits: GroupCommit<Round>;
  readonly #runs = new Runs();
  readonly #profiles = new Profiles();
  readonly #decisions = new EventEmitter().setMaxListeners(0);
  #tidiedAt = 0;

  constructor(options: GuardOptions) {
    const { journal, clock } = options;
    const context = { ...options, runs: this.#runs, profiles: this.#profiles };
    this.#options = options;
    this.#commits = new GroupCommit((ids, work) =>
      journal.transact(async (db) => {
        const round = new Round(db, clock(), context);
        await round.book.load(ids);
        await work(round);
        await round.save();
        await this.#profiles.share(db);
      }),
    );
  }

  async check(question: Omit<Question, "steps"> & Pick<CheckRequest, "steps">): Promise<Verdict> {
    const { traceId, agent, runId, callId, tool } = question;
    const id = entryId(traceId ?? subjectKey(agent) + runId, callId, tool);
    const asked = question.steps
      ? { ...question, steps: this.#runs.given(question, question.steps) }
      : (question as Question);
    const { db } = this.#options.journal;
    const steps = asked.steps ?? (isShared(db) ? await this.#runs.reported(db, question) : this.#runs.atHand(question));
    if (steps.length > 0) {
      const { effect } = classifyTool(question, settingsOf(this.#options.config.agents, agent).tools.get(tool));
      // Inside the transaction, indexing a large result would keep every other agent waiting.
      await readAhead(question, { ...question, steps }, effect);
    }
    return await this.#commits.run(id, (round) => round.check(id, asked));
  }

  /** The verdict once the call is no longer held, or when `signal` ends the wait. */
  async wait(id: string, asker: AgentScope | undefined, signal: AbortSignal): Promise<Verdict> {
    for (;;) {
      const verdict = await this.#onOwn(id, asker, (round) => round.ask(id));
      if (verdict.decision !== "hold" || signal.aborted) return verdict;
      const pause = new AbortController();
      const wake = (): void => pause.abort();
      const timer = setTimeout(wake, LOOK_AGAIN_MS);
      signal.addEventListener("abort", wake);
      await once(this.#decisions, id, pause).catch(() => {});
      signal.removeEventListener("abort", wake);
      clearTimeout(timer);
      // Asking would let an approved call through, for a client that may have gone.
      if (signal.aborted) return verdict;
    }
  }

  report(id: string, asker: AgentScope | undefined, report: ResultReport): Promise<void> {
    return this.#onOwn(id, asker, (round) => round.report(id, report));
  }

  async cancel(id: string, asker: AgentScope | undefined): Promise<void> {
    await this.#onOwn(id, asker, (round) => round.cancel(id));
    this.#decisions.emit(id);
  }

  async decide(approval: InboxApproval, decision: Decision, actor: string): Promise<void> {
    await this.#commits.run(approval.owner, (round) => round.decide(approval, decision, actor));
    this.#decisions.emit(approval.owner);
  }

  /** Tells the agent that waits on a call to ask again, as after a decision on another replica. */
  wake(id: string): void {
    this.#decisions.emit(id);
  }

  async fallbacks(agent: SubjectRef, tools: readonly ToolDescription[]): Promise<ToolsReply> {
    const { journal, config } = this.#options;
    const { mode } = await agentState(journal.db, agent, config);
    const declared = settingsOf(config.agents, agent).tools;
    return {
      shadow: mode === "shadow",
      tools: tools.map((one) => ({
        tool: one.tool,
        fallback: fallbackOf(agent, classifyTool(one, declared.get(one.tool)).effect, mode, config),
      })),
    };
  }

  /** Expires holds, and gives up on calls that never reported. */
  async sweep(): Promise<void> {
    const { journal, clock } = this.#options;
    const overdue = journal.db.selectFrom("ledger").select("id").where("due", "<=", clock()).limit(OVERDUE_PER_SWEEP);
    await Promise.all((await overdue.execute()).map(({ id }) => this.#commits.run(id, (round) => round.giveUp(id))));
    if (clock() - this.#tidiedAt < TIDY_EVERY_MS) return;
    this.#tidiedAt = clock();
    await this.#profiles.save(journal.db);
    // Observed calls are charged at their own time, which may be well before now.
    await dropExpiredCharges(journal.db, clock() - DAY);
  }

  async close(): Promise<void> {
    await this.#commits.idle();
    await this.#profiles.save(this.#options.journal.db);
  }

  /** To one agent, another's call does not exist. Nor does a call that the guard never saw. */
  #onOwn<Result>(id: string, asker: AgentScope | undefined, work: (round: Round) => Promise<Result>): Promise<Result> {
    return this.#commits.run(id, async (round) => {
      const entry = round.book.get(id);
      if (entry?.guard && (!asker || inScope(asker, entry.agent))) return work(round);
      const mend = "A call goes by the `id` in the guard's answer, not by its `callId`.";
      throw new Refusal("not-found", `The guard knows no call ${id} of this agent. ${mend}`);
    });
  }
}
