import { digestOf } from "../../core/digest.ts";
import type { RunContext, ToolCall } from "../call.ts";
import { classifyTool, type Effect } from "../tools.ts";
import { destinationsOf, isDestination, type Value } from "./arguments.ts";
import type { Finding } from "./findings.ts";
import { isTooLong } from "./limits.ts";
import { traceCall } from "./trace.ts";

/** One way in which a tool has taken its cue from prose: the same argument, from the results of the same tool. */
interface Flow {
  readonly key: string;
  readonly calls: number;
  /** The first few different values. */
  readonly values: readonly string[];
}

interface ToolHistory {
  readonly key: string;
  readonly calls: number;
  readonly flows: readonly Flow[];
}

/**
 * What is normal for one agent. Plain JSON of bounded size, in which each list drops what was used longest ago.
 * It holds digests, and no argument's text.
 */
export interface Profile {
  /** The addresses and hosts that the agent is known to deal with. */
  readonly destinations: readonly string[];
  readonly tools: readonly ToolHistory[];
}

/** Without `effect`, the tool is classed as if the operator had not declared it. */
type PastCall = ToolCall & { readonly effect?: Effect };

export const EMPTY_PROFILE: Profile = { destinations: [], tools: [] };

const MAX_DESTINATIONS = 2000;
const MAX_TOOLS = 200;
const MAX_FLOWS = 16;
/** Counts are halved here, so that a habit that has stopped fades. */
const MAX_CALLS = 1000;

const FOLDER_ARGUMENT = /dir|folder/i;

const HABIT_SHARE = 0.2;
const HABIT_DESTINATIONS = 5;
const HABIT_VALUES = 2;

function fingerprint(value: unknown): string {
  return digestOf(value).slice(0, 16);
}

function flowKey({ kind, value, passage }: Finding): string {
  const argument = value && [value.argument.replace(/\[\d+\]/g, ""), value.kind];
  return fingerprint([kind, argument, passage.step.tool]);
}

/** A destination is known to the whole agent, and a folder to one argument of one tool. Other values are not kept. */
function placeOf(tool: string, value: Value): string | undefined {
  if (isDestination(value)) return fingerprint(value.phrase);
  return value.kind === "code" && FOLDER_ARGUMENT.test(value.argument) ? fingerprint([tool, value.phrase]) : undefined;
}

export function isKnown(profile: Profile, tool: string, value: Value): boolean {
  const place = placeOf(tool, value);
  return place !== undefined && profile.destinations.includes(place);
}

/** Whether this is simply the agent's job, as taking order numbers from customers' messages is a support agent's. */
export function isHabit(profile: Profile, tool: string, finding: Finding): boolean {
  const history = profile.tools.find(({ key }) => key === tool);
  const flow = history?.flows.find(({ key }) => key === flowKey(finding));
  if (!history || !flow) return false;
  const enough = finding.value && isDestination(finding.value) ? HABIT_DESTINATIONS : HABIT_VALUES;
  return flow.values.length >= enough && flow.calls >= history.calls * HABIT_SHARE;
}

function withLatest<Item extends { readonly key: string }>(items: readonly Item[], item: Item, limit: number): Item[] {
  return [...items.filter(({ key }) => key !== item.key), item].slice(-limit);
}

/**
 * Adds a call that ran with nobody vetting it, as in shadow mode. It counts towards habits, which take several
 * different values, but its destinations stay unknown, so repeating one attack teaches nothing.
 */
export function observe(profile: Profile, call: PastCall, run: RunContext): Profile {
  const { findings } = traceCall(call, run, call.effect ?? classifyTool(call).effect, (value) =>
    isKnown(profile, call.tool, value),
  );
  const before = profile.tools.find(({ key }) => key === call.tool) ?? { calls: 0, flows: [] };
  const scale = before.calls >= MAX_CALLS ? 0.5 : 1;
  let flows = before.flows.map((flow) => ({ ...flow, calls: flow.calls * scale }));
  for (const [key, finding] of new Map(findings.map((found) => [flowKey(found), found]))) {
    const { calls = 0, values = [] } = flows.find((flow) => flow.key === key) ?? {};
    const seen = new Set([...values, fingerprint(finding.value?.phrase ?? finding.passage.phrase)]);
    flows = withLatest(flows, { key, calls: calls + 1, values: [...seen].slice(0, HABIT_DESTINATIONS) }, MAX_FLOWS);
  }
  const history = { key: call.tool, calls: before.calls * scale + 1, flows };
  return { destinations: profile.destinations, tools: withLatest(profile.tools, history, MAX_TOOLS) };
}

/** Adds a call that is known to be good: one from a baseline, or one that was allowed or approved. */
export function learn(profile: Profile, call: PastCall, run: RunContext): Profile {
  // Quoting a link in a text is not dealing with it.
  const places = call.args && !isTooLong(call) ? destinationsOf(call.args, FOLDER_ARGUMENT) : [];
  const met = new Set(places.flatMap((value) => (value.embedded ? [] : (placeOf(call.tool, value) ?? []))));
  if (met.size === 0) return observe(profile, call, run);
  const destinations = [...profile.destinations.filter((known) => !met.has(known)), ...met].slice(-MAX_DESTINATIONS);
  return { ...observe(profile, call, run), destinations };
}
