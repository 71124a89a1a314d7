import { stringify } from "yaml";
import type { Action } from "../../actions/catalogue.ts";
import { addTallies, describeTally } from "../../agents/containment/exposure.ts";
import { Work } from "../../agents/ledger/totals.ts";
import { type AgentSettings, settingsOf } from "../../agents/settings.ts";
import { formatDuration, plural } from "../../core/format.ts";
import { groupBy } from "../../core/lists.ts";
import { entryOf } from "../../core/maps.ts";
import { sum } from "../../core/statistics.ts";
import { describeSubject, refOf, type SubjectRef, sameSubject, subjectKey } from "../../core/subject.ts";
import type { Window } from "../../core/time.ts";
import type { Recap } from "../../incidents/past/recap.ts";
import { FAULT_CLASSES, type FaultClass } from "../../investigate/diagnosis.ts";
import { type Rule, ruleOver } from "../../policy/autonomy.ts";
import type { StateDatabase } from "../../state/database.ts";
import { automaticUndo, restraintFor } from "./agents.ts";
import { type Advice, type Recommendation, recommend } from "./recommendation.ts";

export interface Declared {
  readonly actions: readonly Action[];
  readonly autonomy: readonly Rule[];
  readonly agents: readonly AgentSettings[];
}

/** One subject that was blamed for one fault more than once. */
export interface Recurrence extends SubjectRef {
  readonly faultClass: FaultClass;
  /** Oldest first. */
  readonly recaps: readonly Recap[];
}

/** Successes in a row, with nothing against them, that earn trust. */
const TRUSTED_AFTER = 3;

const REMEDIES: Partial<Record<FaultClass, [Advice["kind"], (name: string) => string]>> = {
  overload: ["capacity", (name) => `Add capacity to ${name}`],
  "cpu-saturation": ["capacity", (name) => `Give ${name} more processor, or find what uses it`],
  "resource-leak": ["root-cause", (name) => `Find the leak in ${name}`],
  "bad-release": ["root-cause", (name) => `Try releases of ${name} on a share of its traffic first`],
};

/** Most frequent first. What people called expected, or doubted, is no cause. */
export function recurrencesIn(recaps: readonly Recap[]): Recurrence[] {
  const counted = recaps.filter(
    ({ resolution, acceptance }) => resolution !== "merged" && resolution !== "expected" && acceptance !== "doubted",
  );
  return [...groupBy(counted, (recap) => subjectKey(recap) + recap.faultClass).values()]
    .flatMap((group) => {
      const [first, second] = group;
      return first?.faultClass && second ? { ...refOf(first), faultClass: first.faultClass, recaps: group } : [];
    })
    .sort((a, b) => b.recaps.length - a.recaps.length);
}

/** Those that rest on the most incidents come first. */
export async function recommendationsFrom(
  recaps: readonly Recap[],
  db: StateDatabase,
  declared: Declared,
  window: Window,
): Promise<Recommendation[]> {
  const all = [...aboutFixes(recaps, declared), ...aboutUndos(recaps, declared)];
  for (const recurrence of recurrencesIn(recaps)) {
    const advice = await remedyFor(recurrence, db, declared, window);
    all.push(recommend(advice, recurrence, recurrence.recaps));
  }
  return all.sort((a, b) => b.incidents - a.incidents);
}

async function remedyFor(
  recurrence: Recurrence,
  db: StateDatabase,
  declared: Declared,
  window: Window,
): Promise<Advice> {
  const { faultClass, recaps } = recurrence;
  const name = describeSubject(recurrence);
  const downtime = sum(recaps.map(({ figures }) => figures.recover ?? 0));
  const lost = addTallies(recaps.flatMap(({ agents }) => agents?.exposure.lost ?? []));
  const facts = [
    `${name} was the cause of ${plural(recaps.length, "incident")}: ${FAULT_CLASSES[faultClass]}.`,
    ...(downtime > 0 ? [`Recovery took ${formatDuration(downtime)} in all.`] : []),
    ...(lost.calls > 0 ? [`Lost: ${describeTally(lost)}.`] : []),
  ];
  const hours = async (): Promise<Map<number, Work>> => {
    const query = db.selectFrom("agent_hours").select(["hour", "data"]).where("agent", "=", subjectKey(recurrence));
    const rows = await query.where("hour", ">=", window.from).execute();
    return new Map(rows.map(({ hour, data }) => [hour, new Work().addStored(data)]));
  };
  const settings = settingsOf(declared.agents, recurrence);
  const restraint = await restraintFor({ agent: recurrence, recaps, declared: settings, hours });
  if (restraint) return { ...restraint, reason: [...facts, restraint.reason].join(" ") };

  const hasFix = declared.actions.some(
    ({ target, suits }) => sameSubject(target, recurrence) && suits.includes(faultClass),
  );
  if (!hasFix && !recaps.some(({ agents }) => agents))
    facts.push(`No action in the catalogue suits "${faultClass}" on it.`);
  const [kind, titleFor] = REMEDIES[faultClass] ?? ["root-cause", () => `Find why ${name} keeps going wrong`];
  return { kind, title: titleFor(name), reason: facts.join(" ") };
}

function aboutFixes(recaps: readonly Recap[], { actions, autonomy }: Declared): Recommendation[] {
  const tries = groupBy(
    recaps.flatMap((recap) => recap.fixes.map((fix) => ({ ...fix, recap }))),
    ({ action }) => action,
  );
  return actions.flatMap((action) => {
    const { name, target } = action;
    const rule = ruleOver(autonomy, action);
    // A refusal says only that the target had moved on.
    const own = (tries.get(name) ?? []).filter(({ result }) => result !== "refused");
    const streak = own.slice(own.findLastIndex(({ result }) => result !== "recovered") + 1);
    if (streak.length >= TRUSTED_AFTER && hasWayBack(action) && rule?.mode !== "automatic") {
      const reason = `It was approved the last ${streak.length} times, fresh traffic proved each recovery, and it has a way back.`;
      const place = rule
        ? ` Put this before the rule "${rule.name}", or in its place if that covers nothing else.`
        : "";
      const limits = { runs: 1, per: "24h", confidence: "high" };
      const snippet = stringify({
        autonomy: [{ name: `${name.slice(0, 56)}-unasked`, action: name, mode: "automatic", limits }],
      });
      const advice = {
        kind: "autonomy",
        title: `Consider running ${name} unasked`,
        reason: reason + place,
        snippet,
      } as const;
      return recommend(advice, target, [...new Set(streak.map(({ recap }) => recap))]);
    }
    const useless = own.filter(({ result }) => result === "still-failing" || result === "failed");
    if (useless.length < 2 || useless.length * 2 <= own.length) return [];
    const reason = `It failed or did not help in ${useless.length} of ${plural(own.length, "proposal")}.`;
    const advice = { kind: "failing-fix", title: `Mend or retire ${name}`, reason } as const;
    return recommend(advice, target, [...new Set(useless.map(({ recap }) => recap))]);
  });
}

function hasWayBack({ undo, kubernetes, cloudRun }: Action): boolean {
  return Boolean(undo ?? cloudRun ?? (kubernetes && kubernetes.do !== "restart"));
}

function aboutUndos(recaps: readonly Recap[], { agents }: Declared): Recommendation[] {
  const tools = new Map<string, { agent: SubjectRef; tool: string; ended: Recap[] }>();
  for (const recap of recaps.filter(({ resolution }) => resolution && resolution !== "merged")) {
    for (const { agent, tool } of recap.agents?.tools ?? []) {
      entryOf(tools, subjectKey(agent) + tool, () => ({ agent, tool, ended: [] })).ended.push(recap);
    }
  }
  return [...tools.values()].flatMap(({ agent, tool, ended }) => {
    const settings = settingsOf(agents, agent).tools.get(tool);
    if (ended.length < TRUSTED_AFTER || !settings?.undo || settings.autoUndo) return [];
    const advice = automaticUndo(agent, tool, ended);
    return advice ? recommend(advice, agent, ended) : [];
  });
}
