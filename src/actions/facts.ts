import { holds } from "../core/expression.ts";
import type { JsonObject } from "../core/json.ts";
import { DAY, toInstant } from "../core/time.ts";
import type { Evidence } from "../investigate/evidence.ts";
import type { Reader } from "../investigate/reader.ts";
import { type Action, needsOf, undoerOf } from "./catalogue.ts";

/** What an action's expressions can see, read just now. */
export interface Facts {
  readonly variables: JsonObject;
  readonly evidence: readonly string[];
}

/** Throws when a probe or check that the action needs gives no answer. */
export async function readFacts(
  action: Action,
  catalogue: readonly Action[],
  reader: Reader,
  now: number,
): Promise<Facts> {
  const needs = needsOf([action, undoerOf(action, catalogue) ?? action]);
  const answers = await Promise.all(needs.probes.map((name) => reader.read("probe", { name })));
  const probes = Object.fromEntries(answers.map(resultOf).map(({ name, body }) => [name, body]));
  const runs = await Promise.all(needs.checks.map((name) => reader.read("check", { name })));
  const checks = Object.fromEntries(runs.map((run) => [run.input.name, { ...resultOf(run) }]));
  const evidence = [...answers, ...runs].map(({ id }) => id);
  if (!needs.change) return { variables: { probes, checks }, evidence };

  const changes = await reader.read("changes", { ...action.target, from: toInstant(now - DAY), to: toInstant(now) });
  const latest = resultOf(changes)
    .items.filter(({ version }) => version)
    .toSorted((a, b) => a.time - b.time)
    .at(-1);
  if (!latest) throw new Error(`no new version of ${action.target.subject} was seen in the last day`);
  const change = { version: latest.version, previousVersion: latest.previousVersion };
  return { variables: { probes, checks, change }, evidence: [...evidence, changes.id] };
}

export function requireCondition({ when }: Action, variables: JsonObject): void {
  if (when && !holds(when, variables)) throw new Error(`\`${when.text}\` does not hold`);
}

function resultOf<Result>({ outcome, read, input }: Evidence<Result>): Result {
  if (outcome.kind === "failed") throw new Error(`${read} ${input.name ?? input.subject} failed: ${outcome.reason}`);
  return outcome.result;
}
