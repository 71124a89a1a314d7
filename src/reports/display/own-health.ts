import type { HealthView, OwnAlarm } from "../../health/alarm.ts";

/** What people must know before they trust anything else that Nightdesk shows. */
export function ownTroubles({ causes = [], alarms }: HealthView): Pick<OwnAlarm, "id" | "title" | "text">[] {
  const stores = causes.map(({ part, problem }) => ({
    id: part,
    title: `The ${part} store is failing`,
    text: problem,
  }));
  return [...stores, ...alarms];
}
