import { isDeepStrictEqual } from "node:util";
import { holds } from "../core/expression.ts";
import type { JsonObject } from "../core/json.ts";
import type { Clock } from "../core/time.ts";
import type { Reader } from "../investigate/reader.ts";
import { computeArguments } from "./arguments.ts";
import { type Action, undoerOf } from "./catalogue.ts";
import type { Effect } from "./effect.ts";
import { readFacts, requireCondition } from "./facts.ts";
import type { Arguments, Undo } from "./proposal.ts";
import type { Target } from "./target.ts";
import { fillText } from "./template.ts";

/** A target that is known only through the operator's probes and expressions. */
export function declaredTarget(action: Action, effect: Effect, catalogue: readonly Action[], clock: Clock): Target {
  /** Throws unless the action would change something and its precondition holds. Returns its way back. */
  function check(variables: JsonObject): Undo | null {
    requireCondition(action, variables);
    if (action.applied && holds(action.applied, variables)) throw new Error("it is already in effect");
    const undoer = undoerOf(action, catalogue);
    if (!undoer) return null;
    const values = computeArguments(undoer.arguments, variables, action.undo?.arguments);
    undoer.effect?.preview(values);
    return { action: undoer.name, title: fillText(undoer.title, values), arguments: values };
  }

  async function isApplied(one: Action | undefined, args: Arguments, reader: Reader): Promise<boolean | undefined> {
    if (!one?.applied) return undefined;
    return holds(one.applied, { ...(await readFacts(one, catalogue, reader, clock())).variables, args });
  }

  return {
    preview: effect.preview,
    apply: effect.apply,
    isApplied: (values, reader) => isApplied(action, values, reader),
    async plan(reader) {
      const { variables, evidence } = await readFacts(action, catalogue, reader, clock());
      const args = computeArguments(action.arguments, variables);
      return { title: fillText(action.title, args), arguments: args, undo: check({ ...variables, args }), evidence };
    },
    async objection({ purpose, arguments: args, undo }, reader) {
      if (purpose === "undo") {
        const fix = catalogue.find(({ name }) => name === undo?.action);
        const gone = undo && (await isApplied(fix, undo.arguments, reader)) === false;
        return gone ? "The target has changed since the fix, so there is nothing to undo." : undefined;
      }
      const { variables } = await readFacts(action, catalogue, reader, clock());
      const same = isDeepStrictEqual(check({ ...variables, args })?.arguments, undo?.arguments);
      return same ? undefined : "The target has changed since this was proposed.";
    },
  };
}
