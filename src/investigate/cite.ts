import { entryOf } from "../core/maps.ts";
import { refOf } from "../core/subject.ts";
import { type Instant, toInstant, type Window } from "../core/time.ts";
import type { Series } from "../sources/source.ts";
import type { Claim } from "./diagnosis.ts";
import type { Evidence } from "./evidence.ts";
import type { Finding, Sample } from "./findings/finding.ts";
import type { Reader } from "./reader.ts";
import type { Scene } from "./scene.ts";

const SAMPLE_RECORDS = 5;

function between({ from, to }: Window): { from: Instant; to: Instant } {
  return { from: toInstant(from), to: toInstant(to) };
}

/** Turns findings into claims, keeping what each rests on as evidence, once. */
export class Citations {
  /** Samples that could not be read. */
  readonly gaps: string[] = [];
  readonly #reader: Reader;
  readonly #scene: Scene;
  readonly #kept = new Map<string, string>();
  readonly #claims = new Map<Finding, Claim>();

  constructor(reader: Reader, scene: Scene) {
    this.#reader = reader;
    this.#scene = scene;
  }

  async claims(findings: readonly Finding[]): Promise<Claim[]> {
    const claims: Claim[] = [];
    for (const finding of findings) {
      const claim = this.#claims.get(finding) ?? (await this.#claim(finding));
      if (!claim) continue;
      this.#claims.set(finding, claim);
      claims.push(claim);
    }
    return claims;
  }

  /** Keeps one series, or all that a subject has of one family. */
  series(first: Series, ...others: readonly Series[]): string {
    const { window, stepMs, completeThrough } = this.#scene.survey;
    const { family, name, detail } = first;
    const which = { ...refOf(first), family, ...(others.length === 0 && { name, detail }) };
    const input = { ...between(window), ...which, step: `${stepMs}ms` };
    const result = { items: [first, ...others], resolutionMs: stepMs, completeThrough, truncated: false };
    return entryOf(this.#kept, JSON.stringify(which), () => this.#reader.keep("series", input, result).id);
  }

  async #claim(finding: Finding): Promise<Claim | undefined> {
    const { kind, subject, witness = subject, text, moved, sample } = finding;
    const plotted = [[moved?.plot.series], moved?.plot.whole ?? []].flatMap(([one, ...more]) =>
      one ? [this.series(one, ...more.flatMap((other) => other ?? []))] : [],
    );
    const [first, ...rest] = [...plotted, ...(sample ? await this.#sample(finding, sample) : [])];
    if (first === undefined) return undefined;
    const claim: Claim = { ...refOf(witness), finding: kind, text, evidence: [first, ...rest] };
    if (!moved) return claim;
    const { plot, unit, before, after, baseline, during } = moved;
    return { ...claim, shift: { measure: plot.measure, unit, before, after, baseline, during } };
  }

  async #sample(finding: Finding, sample: Sample): Promise<string[]> {
    if (sample.of === "series") return [this.series(sample.series)];
    const { id, outcome } = await this.#read(finding, sample);
    if (outcome.kind === "failed") {
      this.gaps.push(
        `Could not read sample ${sample.of.replace("-", " ")} of ${finding.subject.subject}: ${outcome.reason}`,
      );
    }
    return outcome.kind === "found" ? [id] : [];
  }

  async #read({ subject, moved }: Finding, sample: Exclude<Sample, { of: "series" }>): Promise<Evidence> {
    if (sample.of === "change") {
      const { change } = sample;
      const { completeThrough } = this.#scene.survey;
      return this.#reader.keep(
        "changes",
        { ...between({ from: change.time, to: change.time + 1 }), ...refOf(change) },
        { items: [change], resolutionMs: 0, completeThrough, truncated: false },
      );
    }
    const query = { ...between(moved?.during ?? this.#scene.periods.during), limit: SAMPLE_RECORDS };
    if (sample.of === "log-lines")
      return this.#reader.read("logs", { ...query, ...refOf(subject), template: sample.template });
    const which = sample.of === "failed-spans" ? { failedOnly: true } : { order: "slowest" as const };
    return this.#reader.read("spans", { ...query, ...refOf(sample.subject), name: sample.name, ...which });
  }
}
