import { plural } from "../core/format.ts";
import { describeSubject, type SubjectRef, subjectKey } from "../core/subject.ts";
import { type Instant, SECOND, toInstant } from "../core/time.ts";
import type { SpanRecord } from "../telemetry/records.ts";
import type { AppraisedCall } from "./appraise.ts";
import { appraise } from "./appraise.ts";
import { chargesOf, Spending } from "./budgets.ts";
import { Fleet } from "./conduct/fleet.ts";
import { EMPTY_PROFILE, learn, observe, type Profile } from "./provenance/profile.ts";
import { type Ruling, rule } from "./ruling.ts";
import { type AgentSettings, settingsOf } from "./settings.ts";
import { readActivity } from "./spans/read.ts";
import { callsInContext } from "./spans/runs.ts";

export interface ReplayedDecision extends SubjectRef, Ruling {
  readonly type: "decision";
  readonly traceId: string;
  readonly spanId: string;
  readonly tool: string;
  readonly at: Instant;
}

/** It only decides how long trouble keeps calls from being learned. */
const BUCKET_MS = 30 * SECOND;

/**
 * How the guard would have ruled just before each tool call, oldest first. It learns from the baseline alone or,
 * with none, from the calls before.
 */
export function* replayDecisions(
  spans: Iterable<SpanRecord>,
  baseline: Iterable<SpanRecord> | undefined,
  agents: readonly AgentSettings[] = [],
): Generator<ReplayedDecision> {
  const profiles = new Map<string, Profile>();
  const spending = new Spending();
  const fleet = new Fleet(BUCKET_MS);
  const teach = (call: AppraisedCall): void =>
    fleet.addCall({ ...call, outcome: "ok", broke: [], authenticated: true });
  const profileOf = (agent: SubjectRef): Profile => profiles.get(subjectKey(agent)) ?? EMPTY_PROFILE;
  for (const { call, run } of callsInContext(readActivity(baseline ?? []))) {
    profiles.set(subjectKey(call.agent), learn(profileOf(call.agent), call, run));
    teach({ ...call, ...appraise(call, settingsOf(agents, call.agent)) });
  }
  for (const { call, run, spanId } of callsInContext(readActivity(spans))) {
    const profile = profileOf(call.agent);
    const settings = settingsOf(agents, call.agent);
    const appraised = { ...call, ...appraise(call, settings) };
    const charges = chargesOf(appraised, settings);
    const spent = spending.spent(charges, call.time);
    const ruling = rule(appraised, run, { ...settings, spent, profile, learned: fleet.learned(call.agent) });
    if (ruling.decision === "allow") spending.charge(charges, call.time);
    const absorb = ruling.decision === "allow" ? learn : observe;
    if (!baseline) {
      profiles.set(subjectKey(call.agent), absorb(profile, call, run));
      teach(appraised);
    }
    const { runId: traceId, agent, tool, time } = call;
    yield { type: "decision", traceId, spanId, ...ruling, ...agent, tool, at: toInstant(time) };
  }
}

/** The calls that would have been stopped, and a count of all. Empty when there were no tool calls. */
export function describeDecisions(decisions: Iterable<ReplayedDecision>): string {
  const counts = { allow: 0, hold: 0, deny: 0 };
  const lines: string[] = [];
  for (const ruled of decisions) {
    counts[ruled.decision] += 1;
    if (ruled.decision === "allow") continue;
    lines.push(`${ruled.at}  ${ruled.decision}  ${describeSubject(ruled)}  ${ruled.tool}  (trace ${ruled.traceId})`);
    for (const { message, source } of ruled.reasons) {
      lines.push(`    ${message}`, ...(source ? [`      > ${source.excerpt}`] : []));
    }
  }
  const total = counts.allow + counts.hold + counts.deny;
  if (total === 0) return "";
  lines.push(`${plural(total, "tool call")}: ${counts.allow} allowed, ${counts.hold} held, ${counts.deny} denied.`);
  // Recorded text must not steer the terminal.
  return lines.map((line) => line.replace(/[\p{Cc}\p{Cf}]+/gu, " ")).join("\n");
}
