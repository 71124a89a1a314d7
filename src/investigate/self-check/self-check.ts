import type { Claim, Diagnosis } from "../diagnosis.ts";
import type { Reader } from "../reader.ts";
import { actionSuits } from "./action.ts";
import type { Case } from "./case.ts";
import { causeStands } from "./cause.ts";
import { claimsHold, problemWith } from "./claims.ts";
import { enoughTools, usableTools } from "./tools.ts";
import type { ConditionName, Judgement, SelfCheck } from "./verdict.ts";

const CONDITIONS: readonly (readonly [ConditionName, (examined: Case) => Judgement])[] = [
  ["tools", enoughTools],
  ["claims", claimsHold],
  ["cause", causeStands],
  ["action", actionSuits],
];

/** Pure: it reads the recorded calls and the stored evidence, and takes nobody's word. */
export function selfCheck(examined: Case): SelfCheck {
  const conditions = CONDITIONS.map(([name, judge]) => ({ name, ...judge(examined) }));
  return {
    verdict: conditions.every(({ passed }) => passed) ? "pass" : "fail",
    conditions,
    toolCount: usableTools(examined.calls).length,
    calls: [...examined.calls],
  };
}

const UNVERIFIED = "Unverified: ";

/** The computed diagnosis with its verdict. A claim that fails is marked in its own text, so that no view misses it. */
export function withSelfCheck(
  computed: Diagnosis,
  { evidence, calls }: Pick<Reader, "evidence" | "calls">,
  { action, catalogue }: Pick<Case, "action" | "catalogue"> = { catalogue: [] },
): Diagnosis {
  const claims = [...new Set([...computed.suspects.flatMap((suspect) => suspect.claims), ...computed.symptoms])];
  const cause = computed.confidence === "inconclusive" ? undefined : computed.suspects[0];
  const examined: Case = { cause, claims, action, catalogue, computed, evidence, calls };
  const failed = new Set(claims.filter((claim) => problemWith(claim, examined)).map(({ text }) => text));
  const mark = (text: string): string =>
    [...failed].reduce((all, one) => all.replace(one, () => UNVERIFIED + one), text);
  const marked = (claim: Claim): Claim => ({ ...claim, text: mark(claim.text) });
  return {
    ...computed,
    summary: mark(computed.summary),
    suspects: computed.suspects.map((suspect) => ({ ...suspect, claims: suspect.claims.map(marked) })),
    symptoms: computed.symptoms.map(marked),
    ruledOut: computed.ruledOut.map((one) => ({ ...one, reason: mark(one.reason) })),
    selfCheck: selfCheck(examined),
  };
}
