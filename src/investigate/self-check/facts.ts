import type { Json } from "../../core/json.ts";
import { toMs } from "../../core/time.ts";
import type { Reading, Series } from "../../sources/source.ts";
import type { Claim, Shift } from "../diagnosis.ts";
import type { Evidence } from "../evidence.ts";
import { recomputeShift } from "../shift.ts";
import { type Amount, quantitiesIn, unitCalled } from "./quantities.ts";

/** All that a claim's evidence entitles it to say. */
export interface Facts {
  /** Measured again from the evidence. */
  readonly shift?: Shift;
  readonly amounts: readonly Amount[];
  /** Epoch milliseconds. */
  readonly times: readonly number[];
  /** Every name, line and message in the evidence. */
  readonly texts: readonly string[];
  /** The texts that are labels, which a sentence may use without quoting them. */
  readonly names: readonly string[];
}

const MS = unitCalled("ms");
const TIME_FIELDS = new Set(["time", "start", "openedAt", "resolvedAt", "onsetAt"]);
const OPAQUE_FIELDS = new Set(["traceId", "spanId", "parentId", "id"]);

export function factsOf(claim: Claim, cited: readonly Evidence[], onset: number): Facts {
  const shift = recomputeShift(claim, cited);
  const facts = {
    shift,
    amounts: shift ? amountsOf(shift) : [],
    times: [onset],
    texts: [] as string[],
    names: [] as string[],
  };
  if (shift) {
    facts.times.push(shift.during.from, shift.during.to);
    facts.names.push(shift.measure, shift.unit);
  }

  function collect(value: Json, field: string): void {
    if (Array.isArray(value)) for (const item of value) collect(item, field);
    else if (typeof value === "object") for (const [key, item] of Object.entries(value ?? {})) collect(item, key);
    else if (TIME_FIELDS.has(field)) {
      const time = typeof value === "number" ? value : toMs(String(value));
      facts.times.push(time);
      facts.amounts.push({ raw: onset - time, unit: MS });
    } else if (typeof value === "number")
      facts.amounts.push({ raw: value, unit: field.endsWith("Ms") ? MS : undefined });
    else if (typeof value === "string") {
      (field === "name" || /^[\w.-]+$/.test(value) ? facts.names : facts.texts).push(value);
      if (!OPAQUE_FIELDS.has(field)) for (const amount of numbersIn(value)) facts.amounts.push(amount);
    }
  }

  for (const [index, { read, input, outcome }] of cited.entries()) {
    if (outcome.kind === "failed") continue;
    if (read === "series") {
      const reading = outcome.result as Reading<Series>;
      const until = Math.min(reading.completeThrough, toMs(String(input.to)));
      for (const { times, values, subject, family, name, detail } of reading.items) {
        (family === "logs" ? facts.texts : facts.names).push(name);
        facts.names.push(subject, detail, ...detail.split(","), ...detail.split(/[=,]/));
        facts.amounts.push(...numbersIn(detail));
        if (!shift?.after) facts.amounts.push(...pausesOf(times, until - reading.resolutionMs, onset));
        // A further series is there for its level, as a limit is.
        const level = index > 0 && "value" in values ? values.value.findLast((value) => value !== null) : undefined;
        if (typeof level === "number") facts.amounts.push({ raw: level, unit: shift && unitCalled(shift.unit) });
      }
    } else {
      const result = outcome.result as { items?: readonly Json[] };
      if (result.items) facts.amounts.push({ raw: result.items.length });
      collect((result.items ?? result) as Json, "");
    }
  }
  return { ...facts, texts: [...facts.texts, ...facts.names] };
}

function numbersIn(text: string): Amount[] {
  return quantitiesIn(text).quantities.map(({ raw, unit }) => ({ raw, unit }));
}

function amountsOf({ before, after, unit: name, during }: Shift): Amount[] {
  const unit = unitCalled(name);
  return [
    { raw: before, unit, role: "before" },
    { raw: after, unit, role: "after" },
    { raw: after - before, unit, role: "change" },
    { raw: after / before, unit: unitCalled("times"), role: "change" },
    { raw: after / before - 1, unit: unitCalled("ratio"), role: "change" },
    { raw: during.to - during.from, unit: MS },
  ];
}

/** For a series that has stopped: how long it has been silent, and its longest pause before that. */
function pausesOf(times: readonly number[], lastStep: number, onset: number): Amount[] {
  const usual = times.filter((time) => time < onset);
  const pauses = usual.slice(1).map((time, index) => time - (usual[index] ?? time));
  return [Math.max(...pauses), lastStep - (times.at(-1) ?? 0)].map((raw) => ({ raw, unit: MS }));
}
