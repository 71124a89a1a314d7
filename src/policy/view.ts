import { needsTwo } from "../approvals/quorum.ts";
import type { Config } from "../config/schema.ts";
import { formatMoney } from "../core/money.ts";
import { refOf } from "../core/subject.ts";
import { toInstant } from "../core/time.ts";
import type { AutonomyView, Power } from "../reports/display/autonomy.ts";
import type { StateDatabase } from "../state/database.ts";
import { ruleOver, termsOf } from "./autonomy.ts";
import { runsByRule, runsUnderWay } from "./runs.ts";

/** The catalogue under its rules, and beside it what is done to agents unasked. */
export async function autonomyOf(db: StateDatabase, config: Config, now: number): Promise<AutonomyView> {
  const { actions, autonomy, incidents } = config;
  const items: Power[] = [];
  for (const action of actions.filter(({ suits }) => suits.length > 0)) {
    const found = ruleOver(autonomy, action);
    const rule = found?.mode === "automatic" && needsTwo("fix", refOf(action.target), config) ? undefined : found;
    const power = { ...refOf(action.target), action: action.name, mode: rule?.mode ?? "ask", by: rule?.name };
    const used = rule && (await runsByRule(db, rule.name, toInstant(now - rule.limits.per)));
    items.push(rule?.mode === "automatic" ? { ...power, limits: `${termsOf(rule)}; ${used} used` } : power);
  }
  return {
    items: [...items, ...overAgents(config)],
    coolDownMs: incidents.coolDown,
    maxSimultaneous: incidents.maxSimultaneous,
    running: (await runsUnderWay(db)).length,
  };
}

function overAgents(config: Config): Power[] {
  const { agents, incidents } = config;
  const pause = { subject: "any agent", environment: "", namespace: "", action: "pause", by: "pauseAgents" };
  const undos = agents.flatMap(({ name: subject, environment = "", namespace = "", tools }) =>
    [...tools].flatMap(([tool, { undo, autoUndo }]): Power | [] => {
      const power = { subject, environment, namespace, action: `undo ${tool}` };
      if (!autoUndo || needsTwo("undo", power, config)) return undo ? { ...power, mode: "ask" } : [];
      return {
        ...power,
        mode: "automatic",
        by: "autoUndo",
        limits: `under ${formatMoney({ amount: autoUndo.limit, currency: autoUndo.currency })} an incident`,
      };
    }),
  );
  return [
    incidents.pauseAgents === "never"
      ? { ...pause, mode: "ask" }
      : { ...pause, mode: "automatic", limits: "a severe signal, on data with a credential" },
    ...undos,
  ];
}
