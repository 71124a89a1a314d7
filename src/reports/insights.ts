import { addTallies, type Tally } from "../agents/containment/exposure.ts";
import { workIn } from "../agents/ledger/hours.ts";
import { type CallTotals, NO_CALLS, plus } from "../agents/ledger/totals.ts";
import { groupBy } from "../core/lists.ts";
import type { Money } from "../core/money.ts";
import { quantile } from "../core/statistics.ts";
import { refOf, type SubjectRef } from "../core/subject.ts";
import { type Instant, toInstant, type Window } from "../core/time.ts";
import { recapsIn } from "../incidents/past/past.ts";
import { type Acceptance, addModelUse, type ModelUse, type Recap } from "../incidents/past/recap.ts";
import type { FaultClass } from "../investigate/diagnosis.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Figures } from "./figures.ts";
import type { Recommendation } from "./recommendations/recommendation.ts";
import { type Declared, recommendationsFrom, recurrencesIn } from "./recommendations/recommendations.ts";

/** Milliseconds, over the incidents that reached the stage. With none there are no figures. */
export interface Spread {
  readonly count: number;
  readonly median?: number;
  readonly p90?: number;
}

type Counts<Key extends string | undefined> = Readonly<Partial<Record<NonNullable<Key>, number>>>;

/** Figures of the incidents that opened in a window. One that was merged into another counts only for its model cost. */
export interface Insights {
  readonly from: Instant;
  readonly to: Instant;
  readonly incidents: { readonly total: number; readonly reported: number; readonly byOutcome: Counts<string> };
  readonly times: Readonly<Record<keyof Figures, Spread>>;
  /** UTC days that had an incident, oldest first. */
  readonly days: readonly { day: string; incidents: number; detect: Spread; recover: Spread }[];
  /** Of agents' suspect calls in incidents. */
  readonly money: Readonly<Record<"prevented" | "recovered" | "lost", Tally>>;
  /** Of every call that the guard held or denied, in an incident or not. It overlaps `money.prevented`. */
  readonly guard: { readonly stopped: number; readonly prevented: readonly Money[] };
  /** What the guard would have done to the calls that ran in shadow mode. */
  readonly shadow: { readonly held: number; readonly denied: number; readonly value: readonly Money[] };
  /** Nightdesk's own use of models. */
  readonly model: ModelUse;
  /** Each incident's last. */
  readonly verdicts: { readonly [Kind in "selfCheck" | "review" | "verification"]: Counts<Recap[Kind]> };
  /** `rate` is the share of judged diagnoses that were accepted with no correction. */
  readonly acceptance: Counts<Acceptance> & { readonly judged: number; readonly rate?: number };
  readonly recurring: readonly (SubjectRef & { faultClass: FaultClass; title: string; incidents: number })[];
  readonly recommendations: readonly Recommendation[];
}

const MOST_LISTED = 20;

export async function insightsIn(db: StateDatabase, declared: Declared, window: Window): Promise<Insights> {
  const all = await recapsIn(db, window);
  const recaps = all.filter(({ resolution }) => resolution !== "merged");
  const money = (kind: keyof Insights["money"]): Tally =>
    addTallies(recaps.flatMap(({ agents }) => agents?.exposure[kind] ?? []));
  const counts = <Key extends string>(keyOf: (recap: Recap) => Key | undefined): Counts<Key> => {
    const keys = recaps.flatMap((recap) => keyOf(recap) ?? []);
    return Object.fromEntries([...groupBy(keys, String)].map(([key, same]) => [key, same.length])) as Counts<Key>;
  };
  const acceptance = counts(({ acceptance }) => acceptance);
  const { accepted = 0, corrected = 0, doubted = 0 } = acceptance;
  const judged = accepted + corrected + doubted;
  const calls = await callsIn(db, window);
  return {
    from: toInstant(window.from),
    to: toInstant(window.to),
    incidents: {
      total: recaps.length,
      reported: recaps.filter(({ reported }) => reported).length,
      byOutcome: counts(({ resolution }) => resolution || "open"),
    },
    times: {
      detect: spreadOf(recaps, "detect"),
      diagnose: spreadOf(recaps, "diagnose"),
      approve: spreadOf(recaps, "approve"),
      recover: spreadOf(recaps, "recover"),
    },
    days: [...groupBy(recaps, ({ openedAt }) => openedAt.slice(0, 10))].map(([day, same]) => ({
      day,
      incidents: same.length,
      detect: spreadOf(same, "detect"),
      recover: spreadOf(same, "recover"),
    })),
    money: { prevented: money("prevented"), recovered: money("recovered"), lost: money("lost") },
    guard: { stopped: calls.tripped - calls.wouldHold - calls.wouldDeny, prevented: calls.prevented },
    shadow: { held: calls.wouldHold, denied: calls.wouldDeny, value: calls.wouldStop },
    model: addModelUse(all.flatMap(({ model }) => model ?? [])),
    verdicts: {
      selfCheck: counts(({ selfCheck }) => selfCheck),
      review: counts(({ review }) => review),
      verification: counts(({ verification }) => verification),
    },
    acceptance: { ...acceptance, judged, rate: judged > 0 ? accepted / judged : undefined },
    recurring: recurrencesIn(recaps)
      .slice(0, MOST_LISTED)
      .map(({ faultClass, recaps: same, ...subject }) => ({
        ...refOf(subject),
        faultClass,
        title: same[0]?.title ?? "",
        incidents: same.length,
      })),
    recommendations: (await recommendationsFrom(recaps, db, declared, window)).slice(0, MOST_LISTED),
  };
}

/** A person's report says nothing about how soon Nightdesk detects. */
function spreadOf(recaps: readonly Recap[], stage: keyof Figures): Spread {
  const times = recaps.flatMap(({ figures, reported }) =>
    stage === "detect" && reported ? [] : (figures[stage] ?? []),
  );
  if (times.length === 0) return { count: 0 };
  return { count: times.length, median: Math.round(quantile(times, 0.5)), p90: Math.round(quantile(times, 0.9)) };
}

async function callsIn(db: StateDatabase, window: Window): Promise<CallTotals> {
  const tools = [...(await workIn(db, window)).values()].flatMap((work) => [...work.tools.values()]);
  return tools.reduce((total, { totals }) => plus(total, totals), NO_CALLS);
}
