import type { ReactNode } from "react";
import { toMs } from "../../../src/core/time.ts";
import { type Plot, plotOf } from "../../../src/investigate/shift.ts";
import {
  combine,
  formatValue,
  type Line,
  measureName,
  stepsOf,
  USUAL_MEASURES,
  unitOf,
} from "../../../src/reports/display/lines.ts";
import type { Reading, Series } from "../../../src/sources/source.ts";
import { MAX_LINES, type Scene } from "../charts/plot-options.ts";
import { MarkLegend, TimeChart } from "../charts/time-chart.tsx";
import { Badge } from "../ui/badges.tsx";
import type { ResultProps } from "./evidence-result.tsx";

function linesOf(plots: readonly Plot[], steps: readonly number[]): Line[] {
  if (plots.length > MAX_LINES) return [{ label: `All ${plots.length} series`, values: combine(plots, steps) }];
  return plots.map((plot) => ({
    label: [plot.series.name, plot.series.detail].filter(Boolean).join(" · "),
    values: combine([plot], steps),
  }));
}

/** Draws the measure that the claim is about, with the two periods that it compares, or else the usual measures. */
export function SeriesChart({
  reading,
  evidence,
  claim,
  cited,
  marks,
}: ResultProps & { reading: Reading<Series> }): ReactNode {
  const { items, resolutionMs: stepMs } = reading;
  const [first] = items;
  if (!first) return null;
  const claimed = claim?.evidence[0] === evidence.id ? plotOf(claim, [evidence, ...cited]) : undefined;
  const shift = claimed && claim?.shift;
  const asked = { from: toMs(String(evidence.input.from)), to: toMs(String(evidence.input.to)) };
  const steps = stepsOf(asked, stepMs);
  const charts = (claimed ? [claimed.measure] : USUAL_MEASURES[first.family]).map((measure) => ({
    title: measureName(measure),
    unit: shift?.unit ?? unitOf(measure, first),
    lines: linesOf(claimed ? [claimed] : items.map((series) => ({ series, measure, stepMs })), steps),
  }));
  const start = steps.find((_, i) => charts.some(({ lines }) => lines.some(({ values }) => values[i] !== null)));
  const window = { from: start ?? asked.from, to: asked.to };
  const bands: Scene["bands"] = shift && [
    { ...shift.baseline, tone: "neutral" },
    { ...shift.during, tone: "bad" },
  ];
  return (
    <div>
      {shift && (
        <p className="row periods">
          <Badge tone="neutral" text={`Before: ${formatValue(shift.before, shift.unit)}`} />
          <Badge tone="bad" text={`During: ${formatValue(shift.after, shift.unit)}`} />
        </p>
      )}
      {charts.map((chart) => (
        <TimeChart
          key={chart.title}
          {...chart}
          height={charts.length > 1 ? 130 : 200}
          {...{ window, steps, marks, bands }}
        />
      ))}
      <MarkLegend marks={marks.filter(({ time }) => time >= window.from && time <= window.to)} />
    </div>
  );
}
