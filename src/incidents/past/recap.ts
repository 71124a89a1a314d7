import type { Conduct } from "../../agents/conduct/conduct.ts";
import { exposureOf, type Tally, tally } from "../../agents/containment/exposure.ts";
import { firstOfEach, groupBy } from "../../core/lists.ts";
import { type Money, moneyOf, sumMoney } from "../../core/money.ts";
import { sum } from "../../core/statistics.ts";
import { refOf, type SubjectRef, sameSubject } from "../../core/subject.ts";
import type { FaultClass } from "../../investigate/diagnosis.ts";
import type { PastIncident } from "../../investigate/lookups/lookups.ts";
import type { Review } from "../../investigate/model/review.ts";
import { findingOf } from "../../investigate/model/review.ts";
import type { SelfCheck } from "../../investigate/self-check/verdict.ts";
import { type Figures, figuresOf } from "../../reports/figures.ts";
import type { Recorded, Verification } from "../events.ts";
import type { Incident } from "../incident.ts";
import { causeOf } from "../status.ts";
import { isAccepted } from "../steering.ts";
import type { Fix } from "./fix.ts";

/** "corrected" was accepted once a redirect had changed it. "doubted" was redirected or rejected, and never accepted. */
export type Acceptance = "accepted" | "corrected" | "doubted" | "unjudged" | "inconclusive";

/** What is remembered of an incident, small enough to read by the thousand. */
export interface Recap extends PastIncident {
  /** Missing when it was inconclusive. */
  readonly faultClass?: FaultClass;
  /** Whether it began with a person's report. */
  readonly reported: boolean;
  /** Such as "errors of orders". */
  readonly symptoms: readonly string[];
  readonly fixes: readonly Fix[];
  readonly figures: Figures;
  readonly acceptance: Acceptance;
  readonly selfCheck?: SelfCheck["verdict"];
  readonly review?: Review["outcome"];
  readonly verification?: Verification["verdict"];
  readonly model?: ModelUse;
  /** For an incident that involved agents. */
  readonly agents?: {
    readonly exposure: Readonly<Record<"prevented" | "recovered" | "lost", Tally>>;
    readonly misconduct: readonly Pick<Conduct, "failure" | "tool" | "selector">[];
    /** The suspect calls of each tool, and whether a person had every one of them undone. */
    readonly tools: readonly { agent: SubjectRef; tool: string; suspects: Tally; undoneByHand: boolean }[];
  };
}

export interface ModelUse {
  readonly calls: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cost: readonly Money[];
  /** How many calls are missing from `cost`. */
  readonly unpriced: number;
}

const MOST_SYMPTOMS = 20;

export function addModelUse(uses: readonly ModelUse[]): ModelUse {
  const total = (field: Exclude<keyof ModelUse, "cost">): number => sum(uses.map((use) => use[field]));
  return {
    calls: total("calls"),
    inputTokens: total("inputTokens"),
    outputTokens: total("outputTokens"),
    cost: sumMoney(uses.flatMap(({ cost }) => cost)),
    unpriced: total("unpriced"),
  };
}

export function recapOf(incident: Incident, events: readonly Recorded[]): Recap {
  const { id, openedAt, title, diagnosis, resolution = "", signals, verification } = incident;
  const uses = events.flatMap((event): ModelUse | [] => {
    if (event.type !== "model.called") return [];
    const { inputTokens, outputTokens, costUsd } = event.call;
    const cost = costUsd === undefined ? undefined : moneyOf(costUsd, "USD");
    return { calls: 1, inputTokens, outputTokens, cost: cost ? [cost] : [], unpriced: Number(!cost) };
  });
  return {
    id,
    ...refOf(incident),
    openedAt,
    title,
    diagnosis: diagnosis?.summary ?? "",
    resolution,
    faultClass: causeOf(diagnosis)?.faultClass,
    reported: signals[0]?.origin === "report",
    symptoms: [...new Set(signals.map(({ kind, subject }) => `${kind} of ${subject}`))].slice(0, MOST_SYMPTOMS),
    fixes: fixesOf(incident),
    figures: figuresOf(incident, events),
    acceptance: acceptanceOf(incident),
    selfCheck: diagnosis?.selfCheck?.verdict,
    review: diagnosis?.review?.outcome,
    verification: verification?.verdict,
    model: uses.length > 0 ? addModelUse(uses) : undefined,
    agents: incident.containment.agents.length > 0 ? agentsOf(incident) : undefined,
  };
}

function fixesOf({ approvals, attempts }: Incident): Fix[] {
  return approvals.flatMap(({ id, status, request: { proposal } }): Fix | [] => {
    const attempt = attempts.find(({ approvalId }) => approvalId === id);
    const result = status === "rejected" ? status : attempt && (attempt.verdict ?? attempt.outcome?.kind ?? "unknown");
    return result && proposal.purpose === "fix" ? { action: proposal.action, title: proposal.title, result } : [];
  });
}

function acceptanceOf(incident: Incident): Acceptance {
  const { diagnosis, steering } = incident;
  if (diagnosis && isAccepted(incident)) {
    return steering.doubted.every((finding) => finding === findingOf(diagnosis)) ? "accepted" : "corrected";
  }
  if (steering.doubted.length > 0) return "doubted";
  return causeOf(diagnosis) ? "unjudged" : "inconclusive";
}

function agentsOf(incident: Incident): Recap["agents"] {
  const { prevented, recovered, lost } = exposureOf(incident.containment);
  const own = incident.signals.flatMap((signal) => (sameSubject(signal, incident) && signal.conduct) || []);
  const byTool = groupBy(incident.containment.calls, ({ agent, tool }) => JSON.stringify([refOf(agent), tool]));
  return {
    exposure: { prevented, recovered, lost },
    misconduct: firstOfEach(own, ({ failure, tool }) => `${failure} ${tool}`).map(({ failure, tool, selector }) => ({
      failure,
      tool,
      selector,
    })),
    tools: [...byTool].map(([key, calls]) => {
      const [agent, tool] = JSON.parse(key);
      const undoneByHand = calls.every(({ fate, authority }) => fate === "undone" && !authority?.automatic);
      return { agent, tool, suspects: tally(calls), undoneByHand };
    }),
  };
}
