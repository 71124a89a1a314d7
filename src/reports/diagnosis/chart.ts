import escapeHtml from "escape-html";
import { toInstant, type Window } from "../../core/time.ts";
import type { Shift } from "../../investigate/diagnosis.ts";
import { type Plot, pointsOf } from "../../investigate/shift.ts";
import { combine, formatValue, measureName, stepsOf } from "../display/lines.ts";

export const CHART_STYLE = `
figure { margin: 0.5rem 0 1.5rem; display: grid; grid-template-columns: 4.2rem 1fr; gap: 0.2rem 0.5rem; font-size: 0.8rem; }
figcaption { grid-column: 2; order: 1; }
figure svg { width: 100%; height: 8rem; overflow: visible; border-left: 1px solid #8888; border-bottom: 1px solid #8888; }
figure path { fill: none; vector-effect: non-scaling-stroke; }
.axis { display: flex; justify-content: space-between; }
.axis.y { flex-direction: column; text-align: right; line-height: 1; }
.axis.x { grid-column: 2; }
.line { stroke: #3b82f6; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
.usual { stroke: #888; stroke-dasharray: 4 4; }
.onset { stroke: #ef4444; }
.during { fill: #ef444418; }
`;

function clockOf(time: number): string {
  return `${toInstant(time).slice(11, 19)} UTC`;
}

/** The series behind a claim, as SVG that needs no script. Its labels are HTML, so they stay legible at any width. */
export function chartOf(plot: Plot, shift: Shift, axis: Window, onset: number): string {
  const measured = new Set(pointsOf(plot).map(({ time }) => time));
  const steps = stepsOf(axis, plot.stepMs);
  const values = combine([plot], steps);
  const levels = [0, shift.before, ...values.filter((value) => value !== null)];
  const [low, high] = [levels.reduce((a, b) => Math.min(a, b)), levels.reduce((a, b) => Math.max(a, b))];
  const x = (time: number): number => percent((time - axis.from) / (axis.to - axis.from));
  const y = (value: number): number => percent(1 - (value - low) / (high - low || 1));

  // A metric may be sampled less often than each step, so only a longer pause than its usual one is a gap.
  const longestPause = 2.5 * usualPause([...measured], plot.stepMs);
  let [line, drawnAt] = ["", -Infinity];
  for (const [index, time] of steps.entries()) {
    const value = values[index];
    if (typeof value !== "number") continue;
    line += `${time - drawnAt > longestPause ? "M" : "L"}${x(time + plot.stepMs / 2)} ${y(value)}h0`;
    drawnAt = time;
  }

  const shown = (value: number): string => escapeHtml(formatValue(value, shift.unit));
  const name = escapeHtml(measureName(plot.measure));
  return `<figure>
<div class="axis y"><span>${shown(high)}</span><span>${shown(low)}</span></div>
<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="${name}, from ${shown(shift.before)} to ${shown(shift.after)}">
<rect class="during" x="${x(shift.during.from)}" width="${x(shift.during.to) - x(shift.during.from)}" height="100"/>
<path class="usual" d="M0 ${y(shift.before)}H100"/><path class="onset" d="M${x(onset)} 0V100"/><path class="line" d="${line}"/>
</svg>
<div class="axis x"><span>${clockOf(axis.from)}</span><span>${clockOf(axis.to)}</span></div>
<figcaption>${name}: usually ${shown(shift.before)} (dashed), then ${shown(shift.after)} (shaded). The red line is the onset.</figcaption>
</figure>`;
}

function percent(share: number): number {
  return Math.round(Math.min(1, Math.max(0, share)) * 10_000) / 100;
}

function usualPause(times: readonly number[], stepMs: number): number {
  const pauses = times.slice(1).map((time, index) => time - (times[index] ?? time));
  return pauses.sort((a, b) => a - b)[pauses.length >> 1] ?? stepMs;
}
