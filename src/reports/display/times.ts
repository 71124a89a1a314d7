import { formatDuration } from "../../core/format.ts";
import { type Instant, toInstant } from "../../core/time.ts";
import type { MaintenanceWindow } from "../../detect/settings.ts";

const INSTANT = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;

/** The server does not know a reader's zone, so its sentences hold instants, which each display writes in its own way. */
export function withTimes(sentence: string, write: (instant: Instant) => string): string {
  return sentence.replace(INSTANT, (text) => (new Date(text).toJSON() === text ? write(text) : text));
}

export function describeRepeat({ days, at, for: ms, zone }: NonNullable<MaintenanceWindow["repeat"]>): string {
  return `Every ${days.join(", ")} at ${toInstant(at).slice(11, 16)} (${zone}) for ${formatDuration(ms)}`;
}
