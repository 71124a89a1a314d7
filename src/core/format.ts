import { DAY, HOUR, MINUTE, SECOND } from "./time.ts";

const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function formatNumber(value: number): string {
  return (Math.abs(value) >= 100 ? whole : threeDigits).format(value);
}

export function formatPercent(share: number): string {
  return `${formatNumber(share * 100)}%`;
}

export function formatDuration(ms: number): string {
  if (ms < SECOND) return `${formatNumber(ms)} ms`;
  if (ms < MINUTE) return `${formatNumber(ms / SECOND)} s`;
  if (ms < HOUR) return inTwoUnits(Math.round(ms / SECOND), 60, "min", "s");
  if (ms < DAY) return inTwoUnits(Math.round(ms / MINUTE), 60, "h", "min");
  return inTwoUnits(Math.round(ms / HOUR), 24, "d", "h");
}

function inTwoUnits(smallUnits: number, perLarge: number, large: string, small: string): string {
  const rest = smallUnits % perLarge;
  return `${Math.floor(smallUnits / perLarge)} ${large}${rest ? ` ${rest} ${small}` : ""}`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : nouns}`;
}
