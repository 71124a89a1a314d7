import "uplot/dist/uPlot.min.css";
import "./charts.css";
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import uPlot from "uplot";
import { formatValue, type Line } from "../../../src/reports/display/lines.ts";
import { useStore } from "../ui/store.ts";
import { theme } from "../ui/theme.ts";
import { formatClock } from "../ui/time.tsx";
import { type Mark, plotOptions, type Scene } from "./plot-options.ts";

interface TimeChartProps extends Scene {
  readonly title: string;
  readonly unit: string;

  readonly steps: readonly number[];
  readonly lines: readonly Line[];

  readonly height: number;
  /** Off for a chart that is stacked on another with the same time axis. */
  readonly timeAxis?: boolean;
  /** Names the step under the cursor. */
  readonly formatStep?: (time: number) => string;
}

/** The legend shows the values under the cursor, and otherwise the latest. */
export function TimeChart(props: TimeChartProps): ReactNode {
  const { title, unit, steps, lines, height, timeAxis = true, formatStep = formatClock } = props;
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  const [cursor, setCursor] = useState<number | null>(null);
  const latest = useEffectEvent(() => props);
  const themeName = useStore(theme);
  const lineCount = lines.length;

  useEffect(() => {
    const element = host.current as HTMLElement;
    const look = { element, themeName, unit, height, timeAxis, lineCount };
    const created = new uPlot(
      plotOptions(look, () => latest(), setCursor),
      dataOf(latest()),
      element,
    );
    const observer = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    plot.current = created;
    return () => {
      observer.disconnect();
      created.destroy();
    };
  }, [themeName, unit, height, timeAxis, lineCount]);

  useEffect(() => plot.current?.setData(dataOf(props)), [props]);

  const cursorTime = cursor === null ? undefined : steps[cursor];
  return (
    <figure className="chart">
      <figcaption>
        <strong>{title}</strong>
        {cursorTime !== undefined && <span className="muted figure">{formatStep(cursorTime)}</span>}
        <span className="legend">
          {lines.map(({ label, values }, index) => {
            const value = values.at(cursor ?? -1) ?? null;
            return (
              <span key={label} className="row tight" data-line={index}>
                <span className="swatch" />
                <span className="muted">{label}</span>
                <span className="figure">{value === null ? "no data" : formatValue(value, unit)}</span>
              </span>
            );
          })}
        </span>
      </figcaption>
      <div ref={host} role="img" aria-label={`${title} over time`} style={{ height }} />
    </figure>
  );
}

function dataOf({ steps, lines }: TimeChartProps): uPlot.AlignedData {
  return [[...steps], ...lines.map((line) => [...line.values])];
}

export function MarkLegend({ marks }: { marks: readonly Mark[] }): ReactNode {
  return (
    <ul className="marks">
      {marks.map(({ time, label, tone }) => (
        <li key={`${time} ${label}`} data-tone={tone}>
          {label} <span className="muted figure">{formatClock(time)}</span>
        </li>
      ))}
    </ul>
  );
}
