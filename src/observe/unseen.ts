import { type SubjectRef, sameSubject } from "../core/subject.ts";
import { overriding, type Reading, type Source } from "../sources/source.ts";
import { SELF } from "./records.ts";

async function others<Item extends SubjectRef>(
  reading: Promise<Reading<Item>>,
  asked: readonly (SubjectRef | undefined)[] = [],
): Promise<Reading<Item>> {
  const whole = await reading;
  if (asked.some((one) => one && sameSubject(one, SELF))) return whole;
  return { ...whole, items: whole.items.filter((item) => !sameSubject(item, SELF)) };
}

/**
 * Nightdesk's own telemetry begins whenever trouble does, so it would look like a cause and could open incidents
 * about itself. Here it shows only to a query that names it, or one of its traces.
 */
export function withoutOwnTelemetry<Inner extends Source>(source: Inner): Inner {
  return overriding(source, {
    subjects: (window) => others(source.subjects(window)),
    series: (query) => others(source.series(query), query.subjects),
    logs: (query) => others(source.logs(query), [query.subject]),
    spans: (query) => others(source.spans(query), [query.traceId ? SELF : query.subject]),
  });
}
