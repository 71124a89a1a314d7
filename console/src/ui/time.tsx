import type { ReactNode } from "react";
import { formatDuration } from "../../../src/core/format.ts";
import { floorTo, type Instant, MINUTE, SECOND, toInstant, toMs } from "../../../src/core/time.ts";
import { withTimes } from "../../../src/reports/display/times.ts";
import { createStore, useStore } from "./store.ts";

const now = createStore(Date.now());
window.setInterval(() => now.set(Date.now()), SECOND);

const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const clockOnly = new Intl.DateTimeFormat(undefined, clock);
const day = { month: "short", day: "numeric" } as const;
const dayOnly = new Intl.DateTimeFormat(undefined, day);
const withDay = new Intl.DateTimeFormat(undefined, { ...clock, ...day });
const withZone = new Intl.DateTimeFormat(undefined, { ...clock, timeZoneName: "short" });
const withDate = new Intl.DateTimeFormat(undefined, {
  ...clock,
  ...day,
  year: "numeric",
  timeZoneName: "short",
});

export function useNow(): number {
  return useStore(now);
}

export function formatClock(ms: number): string {
  return clockOnly.format(ms);
}

/** Local time with its zone, and the date unless it is today. */
export function formatTime(ms: number): string {
  return (new Date(ms).toDateString() === new Date().toDateString() ? withZone : withDate).format(ms);
}

/** For dense lists, whose heading gives the zone. */
function formatBrief(ms: number): string {
  return new Date(ms).toDateString() === new Date().toDateString() ? formatClock(ms) : withDay.format(ms);
}

export function inLocalTime(sentence: string): string {
  return withTimes(sentence, (at) => formatTime(toMs(at)));
}

export function formatDay(ms: number): string {
  return dayOnly.format(ms);
}

export function zoneName(): string | undefined {
  return withZone.formatToParts().find(({ type }) => type === "timeZoneName")?.value;
}

export function Time({ at, short }: { at: Instant | number; short?: boolean }): ReactNode {
  const ms = typeof at === "number" ? at : toMs(at);
  return (
    <time dateTime={toInstant(ms)} title={withDate.format(ms)}>
      {short ? formatBrief(ms) : formatTime(ms)}
    </time>
  );
}

/** The time from one instant to another. An end that is left out is now. */
export function Elapsed({ from, to }: { from?: Instant; to?: Instant }): ReactNode {
  const present = useNow();
  const ms = (to ? toMs(to) : present) - (from ? toMs(from) : present);
  const rounded = floorTo(Math.max(ms, SECOND), ms < 10 * MINUTE ? SECOND : MINUTE);
  return <span className="figure">{formatDuration(rounded)}</span>;
}

interface TimeFieldProps {
  readonly label: string;
  /** An instant, or empty. */
  readonly value: string;
  readonly onChange: (value: string) => void;
}

/** Shows local time and reports an instant, so that a link means the same in every zone. */
export function TimeField({ label, value, onChange }: TimeFieldProps): ReactNode {
  const date = new Date(value);
  const local = date.getTime() - date.getTimezoneOffset() * MINUTE;
  return (
    <label className="row tight">
      <span className="muted rigid">{label}</span>
      <input
        type="datetime-local"
        max="9999-12-31T23:59"
        defaultValue={Number.isNaN(local) ? "" : toInstant(local).slice(0, -":00.000Z".length)}
        onChange={({ target }) => onChange(target.value && new Date(target.value).toISOString())}
      />
    </label>
  );
}
