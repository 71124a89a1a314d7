import { formatDuration } from "../../core/format.ts";
import type { Json } from "../../core/json.ts";
import { refOf } from "../../core/subject.ts";
import { toInstant } from "../../core/time.ts";
import type { Reading, Series, SeriesFamily } from "../../sources/source.ts";
import type { Evidence } from "../evidence.ts";
import { formatValue } from "../findings/finding.ts";
import type { Reader } from "../reader.ts";
import type { ReadInput } from "../reads.ts";
import { type Measured, measure } from "../self-check/movement.ts";
import type { Scope } from "./scope.ts";

export const MEASURES: Readonly<Record<SeriesFamily, readonly string[]>> = {
  requests: ["perSecond", "errorRate", "ownErrorRate", "p50Ms", "p95Ms", "selfMeanMs"],
  calls: ["perSecond", "errorRate", "unansweredRate", "p50Ms", "gapP50Ms"],
  steps: ["perSecond"],
  logs: ["perSecond"],
  metrics: ["value"],
};

const SERIES_SHOWN = 8;
const LEFT_OUT = new Set(["environment", "namespace", "spanId", "parentId", "resolutionMs", "completeThrough"]);

/** A read's result as a model sees it. */
export function compact(evidence: Evidence, reader: Reader, scope: Scope): Json {
  const { id, read, outcome } = evidence;
  if (outcome.kind === "failed") return { failed: outcome.reason };
  if (outcome.kind === "empty") return { empty: "Nothing matched." };
  const { truncated, ...result } = outcome.result as { truncated?: boolean };
  const cut: Json = truncated ? { cut: "There is more than this. Ask more narrowly." } : {};
  if (read === "series")
    return {
      ...cut,
      ...summariseSeries(evidence.input as ReadInput<"series">, outcome.result as Reading<Series>, reader, scope),
    };
  return { evidence: id, ...cut, ...JSON.parse(JSON.stringify(result, readable)) };
}

function readable(key: string, value: unknown): unknown {
  if (LEFT_OUT.has(key) || value === "" || value === null) return undefined;
  if (typeof value === "object" && (key === "caller" || key === "callee")) return (value as Series).subject;
  if (typeof value !== "number") return value;
  if (key === "time" || key === "start") return toInstant(value);
  return key === "durationMs" ? formatDuration(value) : value;
}

/** Levels before and after the onset, not points. Each series becomes evidence of its own, for a claim to cite. */
function summariseSeries(
  input: ReadInput<"series">,
  reading: Reading<Series>,
  reader: Reader,
  { periods }: Scope,
): Record<string, Json> {
  const rows = reading.items
    .map((series) => {
      const moves = MEASURES[series.family].flatMap(
        (name) => measure({ series, measure: name, stepMs: reading.resolutionMs }, periods) ?? [],
      );
      return {
        series,
        moves,
        interest: Math.max(0, ...moves.map(({ clear, z }) => (clear ? 1000 : 0) + Math.min(z, 999))),
      };
    })
    .sort((a, b) => b.interest - a.interest);
  const series = rows.slice(0, SERIES_SHOWN).map(({ series, moves }) => {
    const { name, detail } = series;
    const { id } = reader.keep("series", { ...input, ...refOf(series), name, detail }, { ...reading, items: [series] });
    const measures = Object.fromEntries(moves.map((move) => [move.measure, describeMove(move)]));
    return { evidence: id, name, ...(detail ? { detail } : {}), measures };
  });
  const hidden = rows.length - series.length;
  return {
    ...(hidden > 0 ? { cut: `${hidden} series that moved less are left out. Ask for one by name.` } : {}),
    series,
  };
}

function describeMove({ before, after, unit, clear, during }: Measured): string {
  const levels = `from ${formatValue(before, unit)} to ${formatValue(after, unit)}`;
  if (!clear) return `no clear move, ${levels}`;
  return `${after > before ? "rose" : "fell"} ${levels}, at ${toInstant(during.from)}`;
}
