/** ISO 8601 in UTC with milliseconds, so instants compare as text. Telemetry uses epoch milliseconds instead. */
export type Instant = string;

export type Clock = () => number;

/** Epoch milliseconds: `from` is inside the window and `to` is not. */
export interface Window {
  readonly from: number;
  readonly to: number;
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function toInstant(epochMs: number): Instant {
  return new Date(epochMs).toISOString();
}

export function toMs(instant: Instant): number {
  return Date.parse(instant);
}

export function floorTo(epochMs: number, stepMs: number): number {
  return Math.floor(epochMs / stepMs) * stepMs;
}

export function ceilTo(epochMs: number, stepMs: number): number {
  return Math.ceil(epochMs / stepMs) * stepMs;
}
