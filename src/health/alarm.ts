import type { Instant } from "../core/time.ts";

/** Something wrong with Nightdesk itself. */
export interface OwnAlarm {
  /** Its stream in the journal. */
  readonly id: string;
  readonly kind: "loop" | "step" | "source";
  readonly title: string;
  readonly text: string;
  readonly raisedAt: Instant;
}

export interface AlarmEvent extends Pick<OwnAlarm, "title" | "text"> {
  readonly type: "alarm.raised" | "alarm.cleared";
}

export interface Readiness {
  readonly status: "ok" | "unavailable" | "draining";
  readonly causes?: readonly { readonly part: "state" | "telemetry"; readonly problem: string }[];
}

export interface HealthView extends Readiness {
  readonly alarms: readonly OwnAlarm[];
}

export function describeAlarm({ type, title, text }: AlarmEvent): string {
  return type === "alarm.raised" ? `${title}. ${text}` : `The alarm "${title}" has cleared.`;
}
