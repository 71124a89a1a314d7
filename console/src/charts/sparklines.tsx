import "./charts.css";
import type { ReactNode } from "react";
import { toMs } from "../../../src/core/time.ts";
import type { Evidence } from "../../../src/investigate/evidence.ts";
import {
  combine,
  formatValue,
  measureName,
  stepsOf,
  USUAL_MEASURES,
  unitOf,
} from "../../../src/reports/display/lines.ts";
import type { Column, Reading, Series } from "../../../src/sources/source.ts";
import { useEvidence } from "../api/queries.ts";

const [WIDTH, HEIGHT, MOST] = [96, 22, 2];

/** The first series among some evidence, in miniature. One diagnosis reads all its series over the same window. */
export function Sparklines({ ids, onsetAt }: { ids: readonly string[]; onsetAt: string }): ReactNode {
  const evidence = useEvidence(ids).data?.find(({ read, outcome }) => read === "series" && outcome.kind === "found");
  if (!evidence) return null;
  const { input, outcome } = evidence as Evidence & { outcome: { result: Reading<Series> } };
  const { items, resolutionMs: stepMs } = outcome.result;
  const [first] = items;
  if (!first) return null;
  const from = Math.max(toMs(String(input.from)), Math.min(...items.flatMap(({ times }) => times[0] ?? [])));
  const steps = stepsOf({ from, to: toMs(String(input.to)) }, stepMs);
  const x = (time: number): number => (WIDTH * (time - from)) / (stepMs * Math.max(1, steps.length - 1));
  // A victim is cleared by the series of what it suffers from, so each line says whose it is.
  const whose = first.family === "calls" ? `${first.subject} to ${first.callee.subject}` : first.subject;
  return (
    <div className="sparklines">
      {USUAL_MEASURES[first.family].slice(0, MOST).map((measure) => {
        const values = combine(
          items.map((series) => ({ series, measure, stepMs })),
          steps,
        );
        const peak = Math.max(0, ...values.map((value) => value ?? 0));
        const caption = `${first.family === "metrics" ? first.name : measureName(measure)} of ${whose}`;
        return (
          <figure key={measure}>
            <svg width={WIDTH} height={HEIGHT} role="img" aria-label={caption}>
              <path className="onset" d={`M${x(toMs(onsetAt))},0V${HEIGHT}`} />
              <path d={pathOf(values, steps.map(x), peak)} />
            </svg>
            <figcaption>
              {caption}
              <br />
              Peak {formatValue(peak, unitOf(measure, first))}
            </figcaption>
          </figure>
        );
      })}
    </div>
  );
}

/** A step with no data breaks the line. */
function pathOf(values: Column, xs: readonly number[], peak: number): string {
  return values
    .map((value, index) => {
      if (value === null) return "";
      const point = `${xs[index]},${HEIGHT - 2 - ((HEIGHT - 4) * value) / (peak || 1)}`;
      return typeof values[index - 1] === "number" ? `L${point}` : `M${point}h0`;
    })
    .join("");
}
