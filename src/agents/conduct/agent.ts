import { refOf, type SubjectRef, subjectKey } from "../../core/subject.ts";
import { toInstant } from "../../core/time.ts";
import type { Health, Signal } from "../../detect/signal.ts";
import type { ToolCall } from "../call.ts";
import type { UsageEntry } from "../ledger/entry.ts";
import { leavesOf } from "../values.ts";
import { readArguments, readValues } from "./arguments.ts";
import type { JudgedCall, Rule } from "./deed.ts";
import { type Case, Docket } from "./docket.ts";
import { FEWEST_LEARNED } from "./outliers.ts";
import { Amounts, type Excess } from "./rules/amounts.ts";
import { Beneficiary } from "./rules/beneficiary.ts";
import { Declared } from "./rules/declared.ts";
import { Loop } from "./rules/loop.ts";
import { ERRORS, Share, TRIPS } from "./rules/shares.ts";
import { PerRun, Rate } from "./rules/volume.ts";

export type JudgedUsage = Pick<UsageEntry, "agent" | "runId" | "time" | "tokens" | "authenticated">;

interface Tool {
  readonly amounts: Amounts;
  readonly rules: readonly Rule[];
  /** Signatures of calls that failed or were stopped, oldest first. */
  readonly unmet: Set<string>;
  calls: number;
}

const MOST = { tools: 500, unmet: 200 };
/** Calls to one tool after which its numbers have left probation and are judged. */
const SETTLED = FEWEST_LEARNED + 10;
/** Agents wait for work, so they may be silent far longer than a service. */
const STALE_BUCKETS = 60;

/** One agent's normal, and the charges against it. */
export class AgentConduct {
  readonly agent: SubjectRef;
  readonly docket: Docket;
  readonly #authenticated: boolean;
  readonly #tools = new Map<string, Tool>();
  readonly #calls: PerRun;
  readonly #tokens: PerRun;
  #lastAt = 0;

  constructor(agent: SubjectRef, authenticated: boolean, bucketMs: number, clock: () => number) {
    this.agent = refOf(agent);
    this.docket = new Docket([subjectKey(agent), authenticated], bucketMs, clock);
    this.#authenticated = authenticated;
    this.#calls = new PerRun("calls", this.docket);
    this.#tokens = new PerRun("tokens", this.docket);
  }

  health(now: number): Health {
    const open = this.docket.open(now);
    if (open.length > 0) return open.every(({ charge }) => charge.severity === "low") ? "degraded" : "failing";
    if (now - this.#lastAt > STALE_BUCKETS * this.docket.bucketMs) return "stale";
    return [...this.#tools.values()].some(({ calls }) => calls >= SETTLED) ? "healthy" : "learning";
  }

  addCall(call: JudgedCall): void {
    const { guard, outcome } = call;
    this.#lastAt = Math.max(this.#lastAt, call.time);
    const stopped = outcome === "held" || outcome === "blocked";
    // What a paused agent tries has no effect, and would only repeat the trouble that it was paused for.
    if (stopped && guard?.reasons.some(({ check }) => check === "pause")) return;
    const tool = this.#toolOf(call.tool);
    const { numbers, names, signature } = readArguments(call.args);
    const retry = signature !== undefined && tool.unmet.delete(signature);
    const deed = { numbers, names, signature, stopped, retry, ...call };
    if (signature !== undefined && (stopped || outcome === "failed")) tool.unmet.add(signature);
    dropOldest(tool.unmet, MOST.unmet);
    if (guard?.approvedBy !== undefined) {
      // It was judged when it was held. Now it only teaches.
      tool.amounts.judge(deed);
      return;
    }
    tool.calls += 1;
    for (const rule of tool.rules) rule.judge(deed);
    this.#calls.add(call.runId, 1, call.time);
  }

  addUsage({ runId, tokens: { input = 0, output = 0 }, time }: JudgedUsage): void {
    this.#lastAt = Math.max(this.#lastAt, time);
    this.#tokens.add(runId, input + output, time);
  }

  excesses({ tool, args }: Pick<ToolCall, "tool" | "args">): Excess[] {
    return this.#tools.get(tool)?.amounts.excesses(readValues(leavesOf(args ?? {})).numbers) ?? [];
  }

  signalsOf(cases: readonly Case[]): Signal[] {
    return cases.map(({ key, firedAt, charge }) => {
      const { failure, tool, severity, onset, summary, selector } = charge;
      const standing = { severe: severity === "critical", authenticated: this.#authenticated };
      return {
        ...{ ...this.agent, key, origin: "agents", kind: "behaviour", severity, onsetAt: toInstant(onset), summary },
        conduct: { failure, tool, ...standing, firedAt: toInstant(firedAt), selector },
      };
    });
  }

  #toolOf(name: string): Tool {
    const tool = this.#tools.get(name) ?? newTool(name, this.docket);
    this.#tools.delete(name);
    this.#tools.set(name, tool);
    dropOldest(this.#tools, MOST.tools);
    return tool;
  }
}

function newTool(name: string, docket: Docket): Tool {
  const amounts = new Amounts(name, docket);
  const rules = [
    new Declared(docket),
    amounts,
    new Loop(name, docket),
    new Beneficiary(name, docket),
    new Share(name, docket, ERRORS),
    new Share(name, docket, TRIPS),
    new Rate(name, docket),
  ];
  return { amounts, rules, unmet: new Set(), calls: 0 };
}

function dropOldest(items: Map<string, unknown> | Set<string>, most: number): void {
  if (items.size > most) items.delete(items.keys().next().value ?? "");
}
