import uPlot from "uplot";
import { DAY, HOUR, MINUTE, SECOND, type Window } from "../../../src/core/time.ts";
import type { Tone } from "../../../src/reports/display/labels.ts";
import { formatValue } from "../../../src/reports/display/lines.ts";
import { formatClock, formatDay } from "../ui/time.tsx";

/** As many as theme.css has colours for. */
export const MAX_LINES = 4;

/** A moment that is drawn across a chart. */
export interface Mark {
  readonly time: number;
  readonly label: string;
  readonly tone: Tone;
}

/** What a plot is rebuilt for. A canvas cannot follow CSS, so that includes the theme. */
interface Look {
  readonly element: HTMLElement;
  readonly themeName: string;
  readonly unit: string;
  readonly height: number;
  readonly timeAxis: boolean;
  readonly lineCount: number;
}

export interface Scene {
  readonly window: Window;
  readonly marks: readonly Mark[];
  /** Periods to shade. */
  readonly bands?: readonly (Window & { readonly tone: Tone })[];
}

const TICK_STEPS = [
  ...[1, 2, 5, 10, 15, 30].map((seconds) => seconds * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 7, 14].map((days) => days * DAY),
];

function formatTick(time: number, stepMs: number): string {
  if (stepMs >= DAY) return formatDay(time);
  return stepMs < MINUTE ? formatClock(time) : formatClock(time).slice(0, -":00".length);
}

export function plotOptions(look: Look, scene: () => Scene, onCursor: (index: number | null) => void): uPlot.Options {
  const style = getComputedStyle(look.element);
  const colour = (name: string): string => style.getPropertyValue(`--${name}`);
  const axis = { stroke: colour("muted"), font: `11px ${style.fontFamily}`, ticks: { show: false }, gap: 4 };
  const emptyTop = look.unit === "ratio" ? 0.1 : 1;

  function drawBands(plot: uPlot): void {
    const { ctx, bbox } = plot;
    const x = (time: number): number =>
      Math.min(Math.max(plot.valToPos(time, "x", true), bbox.left), bbox.left + bbox.width);
    ctx.save();
    for (const { from, to, tone } of scene().bands ?? []) {
      ctx.fillStyle = colour(`${tone}-soft`);
      ctx.fillRect(x(from), bbox.top, x(to) - x(from), bbox.height);
    }
    ctx.restore();
  }

  function drawMarks(plot: uPlot): void {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.lineWidth = 1.25 * uPlot.pxRatio;
    ctx.setLineDash([4 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
    for (const mark of scene().marks) {
      const x = plot.valToPos(mark.time, "x", true);
      if (x < bbox.left || x > bbox.left + bbox.width) continue;
      ctx.strokeStyle = colour(mark.tone);
      ctx.beginPath();
      ctx.moveTo(x, bbox.top);
      ctx.lineTo(x, bbox.top + bbox.height);
      ctx.stroke();
    }
    ctx.restore();
  }

  return {
    width: look.element.clientWidth,
    height: look.height,
    ms: 1,
    padding: [8, 24, look.timeAxis ? 0 : 8, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, sync: { key: "time" } },
    scales: {
      x: { range: () => [scene().window.from, scene().window.to] },
      y: { range: (_, min, max) => [Math.min(0, min ?? 0), max > 0 ? max * 1.08 : emptyTop] },
    },
    axes: [
      {
        ...axis,
        show: look.timeAxis,
        size: 24,
        space: 64,
        incrs: TICK_STEPS,
        grid: { show: false },
        values: (_plot, ticks, _axis, _space, stepMs) => ticks.map((time) => formatTick(time, stepMs)),
      },
      {
        ...axis,
        size: 56,
        space: 24,
        grid: { stroke: colour("border"), width: 1 },
        values: (_, ticks) => ticks.map((value) => formatValue(value, look.unit)),
      },
    ],
    series: [
      {},
      ...Array.from({ length: look.lineCount }, (_, index) => ({
        stroke: colour(`line-${index}`),
        fill: index === 0 ? colour("line-fill") : undefined,
        width: index === 0 ? 2 : 1.5,
        points: { show: false, filter: lonePoints, size: 5, fill: colour(`line-${index}`) },
      })),
    ],
    hooks: { drawClear: [drawBands], draw: [drawMarks], setCursor: [(plot) => onCursor(plot.cursor.idx ?? null)] },
  };
}

/** A value between two gaps has no line to show it. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values = Array.from<number | null | undefined>(plot.data[series] ?? []);
  const missing = (index: number): boolean => typeof values[index] !== "number";
  return [...values.keys()].filter((index) => !missing(index) && missing(index - 1) && missing(index + 1));
}
