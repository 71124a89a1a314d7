import { messageOf } from "../core/errors.ts";
import { holds } from "../core/expression.ts";
import type { JsonObject } from "../core/json.ts";
import { compareMoney, formatMoney, type Money, sizeOfMoney } from "../core/money.ts";
import type { AppraisedCall } from "./appraise.ts";
import type { RunContext } from "./call.ts";
import type { Reason } from "./reason.ts";
import type { AgentSettings } from "./settings.ts";
import { leavesOf } from "./values.ts";

/** The checks that an operator writes: hard limits and CEL rules. */

const BREACHES = new Set(["limit", "rule", "budget"]);

/** Whether something declared is known to be broken, and not just impossible to check. */
export function isBreach({ check }: Reason): boolean {
  return BREACHES.has(check);
}

/** A side effect that cannot be checked waits for a person, or an odd argument would be a way round every limit. */
export function unchecked({ effect, args }: AppraisedCall, what: string, why: string): Reason {
  const decision = effect === "read" || args === undefined ? "allow" : "hold";
  return { check: "unchecked", decision, message: `${what} could not be checked: ${why}.` };
}

/** The call's value, without its sign, and the ceiling in its currency; or else why the two cannot be compared. */
export function againstCeiling(
  { value }: AppraisedCall,
  ceilings: readonly Money[],
): { readonly size: Money; readonly ceiling: Money } | string {
  if (!value) return "the call's value is unknown";
  const ceiling = ceilings.find(({ currency }) => currency === value.currency);
  return ceiling ? { size: sizeOfMoney(value), ceiling } : `it gives no amount in ${value.currency}`;
}

export function checkLimits(call: AppraisedCall, _run: RunContext, { tools }: AgentSettings): Reason[] {
  const limits = tools.get(call.tool)?.limits;
  if (!limits) return [];
  const reasons: Reason[] = [];
  const broken = (message: string, argument?: string): void =>
    void reasons.push({ check: "limit", decision: limits.decision, message, argument });

  const pair = limits.value && againstCeiling(call, limits.value);
  if (typeof pair === "string") reasons.push(unchecked(call, `The limit on ${call.tool}`, pair));
  else if (pair && compareMoney(pair.size, pair.ceiling) > 0) {
    broken(`${formatMoney(pair.size)} is over the limit of ${formatMoney(pair.ceiling)} for ${call.tool}.`);
  }

  for (const [name, { min = -Infinity, max = Infinity }] of Object.entries(limits.arguments)) {
    // `items.quantity` stands for the quantity of every item.
    const given = leavesOf(call.args ?? {}).filter(({ path }) => path.replace(/\[\d+\]/g, "") === name);
    const odd = given.find(({ text }) => !(text.trim() && Number(text) >= min && Number(text) <= max));
    if (!odd) continue;
    const level = odd.text.trim() ? Number(odd.text) : Number.NaN;
    if (Number.isNaN(level)) reasons.push(unchecked(call, `The limit on "${name}"`, "it is not a number"));
    else if (level > max) broken(`"${odd.path}" is ${level}, over its limit of ${max}.`, odd.path);
    else broken(`"${odd.path}" is ${level}, under its limit of ${min}.`, odd.path);
  }
  return reasons;
}

/** What is unknown is left out, so that a rule which needs it cannot be checked. */
function variablesOf({ tool, args, effect, value, beneficiary }: AppraisedCall): JsonObject {
  return {
    tool,
    sideEffect: effect === "side-effect",
    ...(args && { args }),
    ...(value && { value: Number(value.amount), currency: value.currency }),
    ...(beneficiary !== undefined && { beneficiary }),
  };
}

export function checkRules(call: AppraisedCall, _run: RunContext, { rules }: AgentSettings): Reason[] {
  const variables = variablesOf(call);
  const reasons: Reason[] = [];
  for (const { name, tools, when, decision, message } of rules) {
    if (tools && !tools.includes(call.tool)) continue;
    try {
      if (holds(when, variables))
        reasons.push({ check: "rule", decision, message: `The rule "${name}" applies: ${message ?? when.text}` });
    } catch (error) {
      reasons.push(unchecked(call, `The rule "${name}"`, messageOf(error)));
    }
  }
  return reasons;
}
