import { messageOf } from "../core/errors.ts";
import { formatDuration, plural } from "../core/format.ts";
import { firstOfEach } from "../core/lists.ts";
import { refOf, subjectKey } from "../core/subject.ts";
import { ceilTo, floorTo, toInstant, toMs, type Window } from "../core/time.ts";
import type { Verification } from "../incidents/events.ts";
import type { Reader } from "../investigate/reader.ts";
import type { Series, SeriesFamily } from "../sources/source.ts";
import { Frame } from "./frame.ts";
import { CLEAR_BUCKETS, type Condition, conditionOf } from "./rules/rule.ts";
import { latest, meanOf } from "./samples.ts";
import { bucketsIn, queryFor } from "./second-look.ts";
import type { DetectionSettings } from "./settings.ts";
import type { Breach, Signal } from "./signal.ts";
import { watchFor } from "./watches/catalogue.ts";
import { type Yardsticks, yardsticksOf } from "./yardsticks.ts";

interface Finding {
  readonly condition: Condition;
  readonly summary: string;
  readonly evidence: readonly string[];
}

const ANY_SIGN_OF_LIFE: readonly SeriesFamily[] = ["requests", "metrics", "logs"];

/**
 * Judges only the data in `window`, by the rule that clears a signal. Every signal has to be healthy on fresh data of
 * its own for "recovered"; one that is unhealthy is enough for "still-failing".
 */
export async function checkRecovery(
  signals: readonly Signal[],
  window: Window,
  reader: Reader,
  { bucket }: DetectionSettings,
): Promise<Verification> {
  const whole = { from: ceilTo(window.from, bucket), to: floorTo(window.to, bucket) };
  const breaches = signals.flatMap(({ breach }) => breach ?? []);
  const unmeasured = unmeasuredIn(signals);
  if (whole.to <= whole.from || breaches.length + unmeasured.length === 0) {
    return { verdict: "no-data", summary: "There is no fresh data to judge yet.", evidence: [] };
  }
  const reads = new Map<string, Promise<Read>>();
  const read = (breach: Breach, family: SeriesFamily): Promise<Read> => {
    const { name } = queryFor(breach);
    const input = { ...refOf(breach.series), family, name, from: toInstant(whole.from), to: toInstant(whole.to) };
    const key = JSON.stringify(input);
    const pending = reads.get(key) ?? readSeries(reader, { ...input, step: `${bucket}ms` });
    reads.set(key, pending);
    return pending;
  };
  const measure = async (breach: Breach): Promise<Finding> => {
    const families = breach.measure === "presence" ? ANY_SIGN_OF_LIFE : [breach.series.family];
    return judge(breach, await Promise.all(families.map((family) => read(breach, family))), whole, bucket);
  };
  const findings: Finding[] = [];
  for (const breach of breaches) findings.push(await measure(breach));
  for (const signal of unmeasured) {
    const yardsticks = yardsticksOf(signal, toMs(signal.onsetAt), whole, reader.source, bucket);
    const finding = await judgeSubject(signal, yardsticks, measure);
    findings.push(finding);
    // A storm has hundreds of subjects, and one that is not healthy settles it.
    if (finding.condition !== "healthy") break;
  }
  return verdictOf(findings, whole);
}

/** The earliest signal of each subject that only an alert or a person says is in trouble. */
function unmeasuredIn(signals: readonly Signal[]): Signal[] {
  const measured = new Set(signals.filter(({ breach }) => breach).map(subjectKey));
  const told = signals.filter((signal) => !signal.conduct && !measured.has(subjectKey(signal)));
  return firstOfEach(
    told.sort((a, b) => toMs(a.onsetAt) - toMs(b.onsetAt)),
    subjectKey,
  );
}

async function judgeSubject(
  { subject }: Signal,
  yardsticks: Promise<Yardsticks>,
  measure: (breach: Breach) => Promise<Finding>,
): Promise<Finding> {
  const unproven = (summary: string): Finding => ({ condition: "too-little", summary, evidence: [] });
  try {
    const { vital, others } = await yardsticks;
    if (!vital) return unproven(`There is no telemetry of ${subject} to judge it by.`);
    const [main, rest] = await Promise.all([measure(vital), Promise.all(others.map(measure))]);
    return [main, ...rest].find(({ condition }) => condition === "unhealthy") ?? main;
  } catch (error) {
    return unproven(`The query for ${subject} failed: ${messageOf(error)}`);
  }
}

interface Read {
  readonly id: string;
  readonly items: readonly Series[];
  readonly completeThrough?: number;
  readonly failure?: string;
  /** Why a vendor's part of the items may be incomplete. */
  readonly gap?: string;
}

async function readSeries(reader: Reader, input: Parameters<typeof reader.read<"series">>[1]): Promise<Read> {
  const { id, outcome, queries } = await reader.read("series", input);
  if (outcome.kind === "failed") return { id, items: [], failure: outcome.reason };
  const { failures, truncated } = outcome.result;
  return {
    id,
    ...outcome.result,
    gap: queries && (failures?.join(" ") || (truncated ? "A limit cut the answer short." : undefined)),
  };
}

function judge(breach: Breach, reads: readonly Read[], asked: Window, bucketMs: number): Finding {
  // A source that lags has not fallen silent.
  const through = Math.min(asked.to, ...reads.map(({ completeThrough }) => completeThrough ?? asked.to));
  const window = { from: asked.from, to: floorTo(through, bucketMs) };
  const { subject, name } = breach.series;
  const what = name ? `${subject} (${name})` : subject;
  const failure = reads.find((read) => read.failure !== undefined)?.failure;
  if (failure !== undefined) {
    return { condition: "too-little", summary: `The query for ${what} failed: ${failure}`, evidence: [] };
  }
  const evidence = reads.map(({ id }) => id);
  const items = reads.flatMap((read) => read.items);
  const watch = watchFor(breach, bucketMs);
  const samples = items.length > 0 ? watch?.samples(new Frame(bucketMs, items, bucketsIn(window, bucketMs))) : [];
  const last = samples?.at(-1);
  if (!watch || !samples || !last) return { condition: "too-little", summary: `${what} has sent nothing.`, evidence };
  const interval = (last.time - (samples[0]?.time ?? 0)) / Math.max(1, samples.length - 1);
  if (window.to - last.time > Math.max(CLEAR_BUCKETS * bucketMs, 3 * interval)) {
    return { condition: "too-little", summary: `${what} has fallen silent.`, evidence };
  }
  const condition = conditionOf(samples, breach, watch.rule, { buckets: CLEAR_BUCKETS, bucketMs });
  // The part that is missing may be the failing one.
  const gap = reads.find((read) => read.gap)?.gap;
  if (gap && condition === "healthy" && breach.measure !== "presence") {
    return { condition: "too-little", summary: `${what} could be read only in part. ${gap}`, evidence };
  }
  const level = watch.summary(meanOf(latest(samples, watch.rule.minWeight)), breach);
  const latestIsHealthy = conditionOf(samples, breach, watch.rule, { buckets: 1, bucketMs }) === "healthy";
  const summary = {
    healthy: watch.kind === "silence" || breach.measure === "restarts" ? `${what} is running again.` : level,
    unhealthy: latestIsHealthy ? `${what} has not been healthy for long enough.` : level,
    "too-little": `${what} has had too little traffic to tell.`,
  }[condition];
  return { condition, summary, evidence };
}

function verdictOf(findings: readonly Finding[], { from, to }: Window): Verification {
  for (const [condition, verdict] of [
    ["unhealthy", "still-failing"],
    ["too-little", "no-data"],
  ] as const) {
    const [first, ...rest] = findings.filter((finding) => finding.condition === condition);
    if (!first) continue;
    const more = rest.length > 0 ? ` The same goes for ${plural(rest.length, "more signal")}.` : "";
    return { verdict, summary: first.summary + more, evidence: evidenceOf([first, ...rest]) };
  }
  const scope = ["The signal is", "Both signals are"][findings.length - 1] ?? `All ${findings.length} signals are`;
  return {
    verdict: "recovered",
    summary: `${scope} back to normal, judged on ${formatDuration(to - from)} of fresh data. ${findings[0]?.summary}`,
    evidence: evidenceOf(findings),
  };
}

function evidenceOf(findings: readonly Finding[]): string[] {
  return [...new Set(findings.flatMap(({ evidence }) => evidence))];
}
