import { namedBy, placeAmong } from "../../alerts/signals.ts";
import { type Clock, DAY, HOUR, toInstant, toMs } from "../../core/time.ts";
import type { Archive, Precedent } from "../../incidents/past/similar.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import type { Naming } from "../naming.ts";
import type { DqlPort } from "./port.ts";
import { alertsOf, problemsStatement, VENDOR } from "./problems.ts";
import { timeOf } from "./records.ts";
import type { DynatraceSettings } from "./settings.ts";

const REMEMBERED = 30 * DAY;
const CLOSED = 'event.status == "CLOSED" and not coalesce(dt.davis.is_duplicate, false)';

/** The latest closed problems. One query an hour serves every incident. */
export function problemArchive(port: DqlPort, settings: DynatraceSettings, naming: Naming, clock: Clock): Archive {
  let held: { readonly until: number; readonly problems: readonly (Precedent & { endedAt: number })[] } | undefined;

  async function fetchClosed(now: number): Promise<NonNullable<typeof held>> {
    const { records } = await port.run(problemsStatement({ from: now - REMEMBERED, to: now }, settings, CLOSED));
    const problems = records.flatMap((record) =>
      alertsOf(record, undefined).map((alert) => {
        const [about, cause] = [namedBy(alert, naming), textOf(record.root_cause_entity_name)];
        return {
          ...about,
          id: alert.summary ?? alert.id,
          openedAt: toInstant(alert.startsAt ?? now),
          endedAt: timeOf(record["event.end"]),
          title: alert.name,
          diagnosis: cause ? `Davis named ${cause} as the root cause.` : "Davis named no root cause.",
          resolution: "closed",
          fixes: [],
          symptoms: [`${alert.kind} of ${about.subject}`],
        };
      }),
    );
    return { until: now + HOUR, problems };
  }

  return {
    name: VENDOR,
    async before(incident, others) {
      if (!held || clock() >= held.until) held = await fetchClosed(clock());
      return held.problems
        .filter(
          ({ subject, endedAt }) =>
            endedAt < toMs(incident.openedAt) && [incident.subject, ...others].includes(subject),
        )
        .map(({ endedAt: _, ...problem }) => ({
          ...problem,
          ...placeAmong(problem, problem.subject === incident.subject ? [incident] : []),
        }));
    },
  };
}
