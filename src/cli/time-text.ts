import { formatDuration } from "../core/format.ts";
import { type Instant, SECOND, toMs } from "../core/time.ts";
import { withTimes } from "../reports/display/times.ts";

/** Local time with its zone, and the date unless it is today. It avoids `Intl`, which is slow to start. */
export function localTime(instant: Instant | number): string {
  const time = new Date(instant);
  const [, clock, offset] = /(\S+) GMT(\S+)/.exec(time.toTimeString()) ?? [];
  const day = time.toDateString();
  const date = day === new Date().toDateString() ? "" : `${day.slice(4)} `;
  return `${date}${clock} ${offset === "+0000" ? "UTC" : offset}`;
}

export function inLocalTime(sentence: string): string {
  return withTimes(sentence, localTime);
}

export function ago(instant: Instant): string {
  return `${formatDuration(Math.max(1, Math.round((Date.now() - toMs(instant)) / SECOND)) * SECOND)} ago`;
}
