import type { IdMaker } from "../../core/digest.ts";
import { toInstant } from "../../core/time.ts";
import { decideCalls } from "./asks.ts";
import {
  accused,
  type CallsApprovalEvent,
  type Containment,
  type ContainmentEvent,
  evolveContainment,
} from "./containment.ts";
import { judgeAgent } from "./standing.ts";
import type { Survey } from "./survey.ts";

export interface ContainmentTerms {
  /** The stream that approvals belong to. */
  readonly owner: string;
  readonly now: number;
  readonly newId: IdMaker;
  /** How long a call may take to show in the ledger. */
  readonly settleMs: number;
  readonly settings: { readonly approvalExpiry: number; readonly pauseAgents: "severe" | "never" };
}

type Event = ContainmentEvent | CallsApprovalEvent;

/** The whole policy, in order: pause, count what was stopped, list what ran, and undo it or ask. Pure. */
export function contain(before: Containment, surveys: readonly Survey[], terms: ContainmentTerms): Event[] {
  const events: Event[] = [];
  let containment = before;
  const add = (more: readonly Event[]): void => {
    events.push(...more);
    for (const event of more)
      containment = evolveContainment(containment, { ...event, at: toInstant(terms.now), actor: "" });
  };
  for (const survey of surveys) {
    const { agent, prevented, acted } = survey;
    const known = accused(before, agent);
    add(judgeAgent(known, survey, terms));
    if (prevented.calls > (known?.prevented?.calls ?? 0)) add([{ type: "containment.prevented", agent, prevented }]);
    const knownIds = new Set(before.calls.map(({ id }) => id));
    const calls = acted.filter(({ id }) => !knownIds.has(id));
    if (calls.length > 0) add([{ type: "containment.suspected", calls }]);
    add(decideCalls(containment, survey, terms));
  }
  return events;
}
