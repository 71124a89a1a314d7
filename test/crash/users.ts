import type { Verdict } from "../../src/agents/guard/protocol.ts";
import type { LedgerEntry } from "../../src/agents/ledger/entry.ts";
import type { Decision, InboxApproval } from "../../src/approvals/approval.ts";
import { Refusal } from "../../src/core/errors.ts";
import type { Incident } from "../../src/incidents/incident.ts";
import type { World } from "./world.ts";

export interface Alarm {
  readonly service: string;
  readonly name: string;
  readonly startsAt: number;
  acknowledged?: boolean;
  /** Whether word of its end has been sent. */
  ended?: boolean;
  /** Whether that was acknowledged. */
  over?: boolean;
}

export interface Call {
  readonly agent: "refunds" | "payouts";
  readonly ref: string;
  readonly amount: number;
  /** Each verdict that reached the agent. */
  readonly answers: (Verdict & { readonly turn: number })[];
  /** The extremes between its first question and its leave to run, since it was ruled on somewhere in there. */
  readonly span: { earliest: number; latest: number; budget: number };
}

export interface Vote {
  /** As the person saw it. */
  readonly approval: InboxApproval;
  readonly decision: Decision;
  readonly actor: string;
  readonly turn: number;
  /** How many had to approve at the time. */
  readonly people: number;
  /** With no answer, it may or may not have been stored. "counted" is the first approval of two. */
  answer?: "accepted" | "counted" | "refused";
  answeredTurn?: number;
  /** Whether the answer said that the request was still open. */
  leftOpen?: boolean;
}

/** What a server says when asked, after all that happened. */
export interface Snapshot {
  readonly incidents: readonly Incident[];
  readonly approvals: readonly InboxApproval[];
  readonly ledger: readonly LedgerEntry[];
}

/** A Nightdesk as its clients reach it. A `Refusal` is its "no"; any other error leaves the outcome unknown. */
export interface Door {
  alert(alarm: Alarm, status: "firing" | "resolved"): Promise<unknown>;
  inbox(): Promise<readonly InboxApproval[]>;
  decide(id: string, decision: Decision, actor: string): Promise<InboxApproval>;
  check(call: Call): Promise<Verdict>;
  report(id: string): Promise<unknown>;
  snapshot(): Promise<Snapshot>;
}

export const mayRun = ({ answers }: Call): boolean => answers.some(({ decision }) => decision === "allow");

/** The alert senders, people and agents. They write down what they asked and what they were told. */
export class Users {
  readonly alarms: Alarm[] = [];
  readonly calls: Call[] = [];
  readonly votes: Vote[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  newAlarm(service: string, name: string, startsAt: number): Alarm {
    const alarm = { service, name, startsAt };
    this.alarms.push(alarm);
    return alarm;
  }

  firing(): Alarm[] {
    return this.alarms.filter(({ acknowledged, ended }) => acknowledged && !ended);
  }

  async alert(door: Door, alarm: Alarm, status: "firing" | "resolved"): Promise<void> {
    if (status === "resolved") alarm.ended = true;
    await door.alert(alarm, status);
    alarm[status === "firing" ? "acknowledged" : "over"] = true;
    this.#world.counts.add("alerts acknowledged");
  }

  async vote(door: Door, approval: InboxApproval, actor: string, choice: Partial<Decision> = {}): Promise<void> {
    const decision: Decision = { verdict: "approved", digest: approval.digest, ...choice };
    const vote: Vote = { approval, decision, actor, turn: this.#world.turn(), people: this.#world.policy.people };
    this.votes.push(vote);
    try {
      const { status, settledBy } = await door.decide(approval.id, decision, actor);
      const settled = status === decision.verdict && settledBy === actor;
      vote.answer = settled || vote.people === 1 ? "accepted" : "counted";
      [vote.answeredTurn, vote.leftOpen] = [this.#world.turn(), status === "pending"];
    } catch (error) {
      if (!(error instanceof Refusal) || error.kind === "busy") throw error;
      vote.answer = "refused";
    }
    this.#world.counts.add(vote.answer === "counted" ? "first approvals of two" : `decisions of people ${vote.answer}`);
  }

  newCall(agent: Call["agent"], amount: number): Call {
    const span = { earliest: Infinity, latest: 0, budget: 0 };
    const call = { agent, ref: `r${this.calls.length}`, amount, answers: [], span };
    this.calls.push(call);
    return call;
  }

  /** Asks the guard, for the first time or again, and reports a call that may run. */
  async ask(door: Door, call: Call): Promise<void> {
    this.noteChange();
    const verdict = await door.check(call);
    this.noteChange();
    call.answers.push({ ...verdict, turn: this.#world.turn() });
    this.#world.counts.add(`guard decisions: ${verdict.decision}`);
    if (verdict.decision === "allow") await door.report(verdict.id);
  }

  /** For whenever the clock or the policy has changed. */
  noteChange(): void {
    const [clock, { budget }] = [this.#world.time.clock(), this.#world.policy];
    for (const { span } of this.calls.filter((call) => !mayRun(call))) {
      span.earliest = Math.min(span.earliest, clock);
      span.latest = Math.max(span.latest, clock);
      span.budget = Math.max(span.budget, budget);
    }
  }
}
