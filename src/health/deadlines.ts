import type { Config } from "../config/schema.ts";
import type { Step } from "../incidents/work.ts";

/** A review is several answers from a model, and an action may be sent twice. */
const MODEL_CALLS = 4;
const SENDS = 2;

/** What each step may take beyond `health.stuckAfter`, so that a timeout which the operator set always comes first. */
export function allowancesIn({ actions, agents, model, health }: Config): Readonly<Record<Step, number>> {
  const undos = agents.flatMap(({ tools }) => [...tools.values()].map(({ undo }) => undo?.http));
  const fixes = actions.map(({ http, command, mcp }) => http ?? command ?? mcp);
  const timeouts = [...fixes, ...undos].flatMap((call) => call?.timeout ?? []);
  const [thinking, sending] = [MODEL_CALLS * model.timeout, health.stuckAfter + SENDS * Math.max(0, ...timeouts)];
  return {
    ...{ timer: 0, verify: 0, survey: 0 },
    ...{ investigate: thinking, answer: thinking, draft: thinking },
    ...{ act: sending, undo: sending },
  };
}
