import type { Work } from "../../agents/ledger/totals.ts";
import type { AgentSettings } from "../../agents/settings.ts";
import { formatNumber, plural } from "../../core/format.ts";
import { compareMoney, formatMoney } from "../../core/money.ts";
import { quantile } from "../../core/statistics.ts";
import { type SubjectRef, sameSubject } from "../../core/subject.ts";
import { DAY, floorTo, HOUR, toMs } from "../../core/time.ts";
import type { Recap } from "../../incidents/past/recap.ts";
import { type Advice, agentSnippet } from "./recommendation.ts";

/** An agent that went wrong in one way more than once. */
export interface Repeat {
  readonly agent: SubjectRef;
  readonly recaps: readonly Recap[];
  readonly declared: AgentSettings;
  /** Its work in each hour that had any, by the hour's start. */
  hours(): Promise<ReadonlyMap<number, Work>>;
}

const PLAIN_PATH = /^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*$/;
const LEAST_CALM_HOURS = 3;
const HEADROOM = 2;

/** The setting that would have held the calls, where the incidents show one and it is not declared yet. */
export async function restraintFor(repeat: Repeat): Promise<Advice | undefined> {
  const { agent, recaps, declared } = repeat;
  const conduct = recaps.flatMap(
    ({ agents, faultClass }) => agents?.misconduct.filter(({ failure }) => failure === faultClass) ?? [],
  );
  const { tool, selector, failure } = conduct.at(-1) ?? {};
  if (tool === undefined || conduct.filter((one) => one.tool === tool).length < 2) return undefined;
  const settings = declared.tools.get(tool);

  if (selector?.kind === "beyond" && !selector.gauge.per && PLAIN_PATH.test(selector.gauge.argument)) {
    const { argument } = selector.gauge;
    const bound = selector.side === "above" ? "max" : "min";
    if (settings?.limits?.arguments[argument]?.[bound] !== undefined) return undefined;
    const limit = Number(selector.limit.toPrecision(3));
    const limits = { arguments: { [argument]: { [bound]: limit } }, decision: settings?.limits?.decision ?? "hold" };
    return {
      kind: "limit",
      title: `Declare a limit on ${argument} for ${tool} by ${agent.subject}`,
      reason: `Its suspect calls were ${selector.side} ${formatNumber(limit)}, the edge of its learned normal.`,
      snippet: agentSnippet(agent, { tools: { [tool]: { limits } } }),
    };
  }

  const per = selector?.kind === "naming" ? "beneficiary" : "agent";
  if (declared.budgets.some((one) => one.per === per && (one.tools?.includes(tool) ?? true))) return undefined;
  const title = `Set a budget for ${tool} by ${agent.subject}`;
  const budget = { name: `${tool}-per-${per === "agent" ? "hour" : per}`, tools: [tool], per, decision: "hold" };
  if (selector?.kind === "naming") {
    const counts = recaps.flatMap(({ agents }) => agents?.tools.filter((one) => one.tool === tool) ?? []);
    if (counts.length === 0 || !PLAIN_PATH.test(selector.argument)) return undefined;
    const fewest = Math.min(...counts.map(({ suspects }) => suspects.calls));
    const tools = settings?.beneficiary ? undefined : { [tool]: { beneficiary: `args.${selector.argument}` } };
    return {
      kind: "budget",
      title,
      reason: `Each time, one beneficiary had at least ${plural(fewest, "call")}. This holds those past half as many.`,
      snippet: agentSnippet(agent, { tools, budgets: [{ ...budget, window: "1d", calls: Math.ceil(fewest / 2) }] }),
    };
  }
  if (failure !== "rate-surge" && failure !== "stuck-loop") return undefined;
  const busy = await busyHourOf(tool, repeat);
  if (busy === undefined) return { kind: "budget", title, reason: "It has too few calm hours yet to suggest a size." };
  return {
    kind: "budget",
    title,
    reason: `Outside those incidents, a busy hour has ${plural(busy, "call")}. This holds those past twice as many.`,
    snippet: agentSnippet(agent, { budgets: [{ ...budget, window: "1h", calls: HEADROOM * busy }] }),
  };
}

async function busyHourOf(tool: string, { recaps, hours }: Repeat): Promise<number | undefined> {
  const troubled = recaps.map(({ openedAt, figures: { detect = 0, recover = HOUR } }) => {
    const onset = toMs(openedAt) - detect;
    return { from: floorTo(onset, HOUR), to: onset + Math.min(DAY, recover) };
  });
  const calm = [...(await hours())]
    .filter(([hour]) => !troubled.some(({ from, to }) => hour >= from && hour < to))
    .flatMap(([, work]) => work.tools.get(tool)?.totals.calls || []);
  return calm.length >= LEAST_CALM_HOURS ? Math.ceil(quantile(calm, 0.99)) : undefined;
}

/** For a tool whose suspect calls people had undone in full, every time. */
export function automaticUndo(agent: SubjectRef, tool: string, recaps: readonly Recap[]): Advice | undefined {
  const uses = recaps.flatMap(
    ({ agents }) => agents?.tools.filter((one) => one.tool === tool && sameSubject(one.agent, agent)) ?? [],
  );
  const totals = uses.flatMap(({ suspects }) => suspects.totals);
  const isSimple = new Set(totals.map(({ currency }) => currency)).size === 1;
  if (!isSimple || !uses.every(({ undoneByHand, suspects }) => undoneByHand && suspects.unknown === 0))
    return undefined;
  const most = totals.reduce((a, b) => (compareMoney(a, b) >= 0 ? a : b));
  return {
    kind: "autonomy",
    title: `Let Nightdesk undo ${tool} by ${agent.subject} unasked`,
    reason: `People had every suspect call undone in all ${uses.length} incidents, for at most ${formatMoney(most)} in one.`,
    snippet: agentSnippet(agent, { tools: { [tool]: { autoUndo: { limit: most.amount, currency: most.currency } } } }),
  };
}
