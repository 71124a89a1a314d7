import type { SubjectRef } from "../core/subject.ts";
import { DAY, MINUTE, toMs } from "../core/time.ts";
import { type MaintenanceWindow, WEEKDAYS } from "./settings.ts";

type Repeat = NonNullable<MaintenanceWindow["repeat"]>;

/** Returns a test of whether a subject is under maintenance at a time. */
export function maintenanceOf(windows: readonly MaintenanceWindow[]): (subject: SubjectRef, time: number) => boolean {
  const tests = windows.map((window) => ({ window, covers: coverageOf(window) }));
  return (subject, time) => tests.some(({ window, covers }) => appliesTo(window, subject) && covers(time));
}

/** A part that is left out matches everything. */
export function appliesTo(window: Partial<SubjectRef>, subject: SubjectRef): boolean {
  return (["subject", "environment", "namespace"] as const).every(
    (part) => window[part] === undefined || window[part] === subject[part],
  );
}

function coverageOf({ from, to, repeat }: MaintenanceWindow): (time: number) => boolean {
  const start = from ? toMs(from) : Number.NEGATIVE_INFINITY;
  const end = to ? toMs(to) : Number.POSITIVE_INFINITY;
  const recurs = repeat ? recurrenceOf(repeat) : () => true;
  return (time) => time >= start && time < end && recurs(time);
}

const CACHED_MINUTES = 1000;

/** Goes by the zone's wall clock, so a window keeps its local time when the clocks change. */
function recurrenceOf({ days, at, for: lasts, zone }: Repeat): (time: number) => boolean {
  const clock = new Intl.DateTimeFormat("en-US", {
    timeZone: zone,
    weekday: "short",
    hour: "numeric",
    minute: "numeric",
    hourCycle: "h23",
  });
  const starts = days.map((day) => WEEKDAYS.indexOf(day) * DAY + at);
  // Every series asks about the same few minutes, and reading a zone's clock is slow.
  const minutesIntoWeek = new Map<number, number>();
  return (time) => {
    const minute = Math.floor(time / MINUTE);
    let local = minutesIntoWeek.get(minute);
    if (local === undefined) {
      const parts = Object.fromEntries(clock.formatToParts(time).map(({ type, value }) => [type, value]));
      const day = WEEKDAYS.findIndex((name) => parts.weekday?.toLowerCase().startsWith(name));
      local = (day * 24 + Number(parts.hour)) * 60 + Number(parts.minute);
      if (minutesIntoWeek.size >= CACHED_MINUTES) minutesIntoWeek.clear();
      minutesIntoWeek.set(minute, local);
    }
    const now = local * MINUTE + (time % MINUTE);
    return starts.some((start) => (now - start + 7 * DAY) % (7 * DAY) < lasts);
  };
}
