import { Refusal } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { entryOf } from "../../core/maps.ts";
import type { Money } from "../../core/money.ts";
import { describeSubject } from "../../core/subject.ts";
import { appraise } from "../appraise.ts";
import { chargesOf, Spending } from "../budgets.ts";
import type { Step } from "../call.ts";
import { EMPTY_PROFILE, learn } from "../provenance/profile.ts";
import type { GuardDecision } from "../reason.ts";
import { type Ruling, rule } from "../ruling.ts";
import { type AgentSettings, settingsOf, UNDECLARED } from "../settings.ts";
import type { Case, CaseCall } from "./file.ts";

/** A call that was not ruled as expected. */
export interface Mismatch extends Ruling {
  readonly place: string;
  readonly tool: string;
  readonly args: JsonObject;
  /** Which of the call's `times` it was, when there are several. */
  readonly repeat?: number;
  readonly expected: GuardDecision;
  readonly because?: string;
  readonly declared: boolean;
  readonly value?: Money;
}

export interface CaseResult {
  readonly name: string;
  readonly place: string;
  readonly passed: boolean;
  /** The first only, since the calls after it would start from other budgets than their author meant. */
  readonly mismatch?: Mismatch;
}

/** The guard's own ruling, enforced, for an agent that has no history and whose budgets are whole. */
export function judge(one: Case, agents: readonly AgentSettings[]): CaseResult {
  const { name, place } = one;
  const mismatch = firstMismatch(one, agents);
  return { name, place, passed: !mismatch, mismatch };
}

function firstMismatch(one: Case, agents: readonly AgentSettings[]): Mismatch | undefined {
  const agent = { subject: one.agent, environment: one.environment, namespace: one.namespace };
  const settings = settingsOf(agents, agent);
  // With no rules everything is allowed, so a misspelt agent would pass for the wrong reason.
  if (settings === UNDECLARED) {
    const known = agents.map(({ name, environment = "", namespace = "" }) =>
      describeSubject({ subject: name, environment, namespace }),
    );
    const mend = `Make \`agent\`, \`environment\` and \`namespace\` match one of: ${known.join(", ")}`;
    throw new Refusal("invalid", `${one.place}: the configuration has no agent ${describeSubject(agent)}. ${mend}.`);
  }
  const spending = new Spending();
  const runs = new Map<string, Step[]>();
  let [profile, time, count] = [EMPTY_PROFILE, 0, 0];
  for (const given of one.calls) {
    const { place, tool, run: runId = "", result, times } = given;
    const args = given.args ?? {};
    const steps = entryOf(runs, runId, () => []);
    for (let repeat = 1; repeat <= times; repeat += 1) {
      time += given.after;
      count += 1;
      const call = {
        agent,
        runId,
        callId: `call-${count}`,
        tool,
        args,
        time,
        ...appraise({ agent, tool, args }, settings),
      };
      const run = { request: one.request, steps: [...steps] };
      const charges = chargesOf(call, settings);
      const ruling = rule(call, run, { ...settings, spent: spending.spent(charges, time), profile });
      if (!meets(given, ruling)) {
        const wanted = { expected: given.expect, because: given.because };
        const seen = { declared: settings.tools.has(tool), value: call.value };
        return { place, tool, args, repeat: times > 1 ? repeat : undefined, ...wanted, ...ruling, ...seen };
      }
      if (ruling.decision !== "allow") continue;
      spending.charge(charges, time);
      profile = learn(profile, call, run);
      steps.push({ callId: call.callId, tool, args, result });
    }
  }
  return undefined;
}

function meets({ expect, because }: CaseCall, { decision, reasons }: Ruling): boolean {
  const words = because?.toLowerCase();
  const decisive = reasons.filter((reason) => reason.decision === decision);
  return decision === expect && (!words || decisive.some(({ message }) => message.toLowerCase().includes(words)));
}
