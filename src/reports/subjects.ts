import { firstOfEach, groupBy } from "../core/lists.ts";
import { type SubjectRef, subjectKey } from "../core/subject.ts";
import { DAY, type Instant, SECOND, toInstant } from "../core/time.ts";
import type { Health, SubjectHealth } from "../detect/signal.ts";
import type { Incident } from "../incidents/incident.ts";
import { involvedIn } from "../incidents/status.ts";
import type { SharedDetection } from "../replicas/detection.ts";
import type { Reading, RequestSeries, Series, Source, SubjectInfo } from "../sources/source.ts";

export interface SubjectView {
  readonly name: string;
  readonly environment: string;
  readonly namespace: string;
  readonly kind: SubjectInfo["kind"];
  readonly version: string;
  readonly health: Health;
  readonly lastSeenAt: Instant;
  /** Over the last few closed buckets. Null when it served no request in them. */
  readonly traffic: Traffic | null;
  readonly incidentId?: string;
}

export interface Traffic {
  readonly perSecond: number;
  readonly errorRate: number;
  readonly p95Ms: number;
}

const RECENT_BUCKETS = 3;

/** Every subject that the source still knows, by name, with how it is doing now. */
export async function describeSubjects(
  source: Source,
  detection: SharedDetection,
  agents: readonly SubjectHealth[],
  open: readonly Incident[],
  { now, bucketMs }: { readonly now: number; readonly bucketMs: number },
): Promise<SubjectView[]> {
  const to = detection.through();
  const recentMs = RECENT_BUCKETS * bucketMs;
  const recentAt = (end: number, subjects?: readonly SubjectRef[]): Promise<Reading<Series>> =>
    source.series({ from: end - recentMs, to: end, families: ["requests"], subjects });
  // A source that lags shows its own latest buckets.
  const behind = detection.outside.map(({ fold }) => fold).filter((fold) => fold.through() > 0);
  const [subjects, ...recent] = await Promise.all([
    source.subjects({ from: 0, to: now + DAY }),
    recentAt(to),
    ...behind.map((fold) => recentAt(fold.through(), fold.health())),
  ]);
  // What service detection knows of an agent counts only when it is trouble.
  const isTrouble = ({ health }: SubjectHealth): boolean => health === "degraded" || health === "failing";
  const services = detection.health();
  const judged = [...services, ...agents, ...services.filter(isTrouble), ...agents.filter(isTrouble)];
  const health = new Map(judged.map((one) => [subjectKey(one), one.health]));
  const incidents = new Map(open.flatMap((one) => involvedIn(one).map((ref) => [subjectKey(ref), one.id] as const)));
  const requests = new Map(recent.flatMap(({ items }) => [...groupBy(items as readonly RequestSeries[], subjectKey)]));
  // The subjects of a source that is down stay in the list, as of when it was last read.
  const unread = (subjects.failures ? behind : []).flatMap((fold) =>
    fold
      .health()
      .map((one): SubjectInfo => ({ ...one, kind: "service", version: "", firstSeen: 0, lastSeen: fold.through() })),
  );
  const views = firstOfEach([...subjects.items, ...unread], subjectKey).map((info): SubjectView => {
    const { subject: name, environment, namespace, kind, version } = info;
    const key = subjectKey(info);
    const traffic = trafficOf(requests.get(key) ?? [], recentMs);
    const unjudged = info.lastSeen >= to - recentMs ? "learning" : "stale";
    const state = { health: health.get(key) ?? unjudged, traffic, incidentId: incidents.get(key) };
    return { name, environment, namespace, kind, version, lastSeenAt: toInstant(info.lastSeen), ...state };
  });
  const order = ({ name, environment, namespace }: SubjectView): string => `${name}\n${environment}\n${namespace}`;
  return views.sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

function trafficOf(operations: readonly RequestSeries[], spanMs: number): Traffic | null {
  let [count, errors, weightedP95] = [0, 0, 0];
  for (const { values } of operations) {
    for (const [index, requests] of values.count.entries()) {
      count += requests ?? 0;
      errors += values.errors[index] ?? 0;
      weightedP95 += (requests ?? 0) * (values.p95Ms[index] ?? 0);
    }
  }
  return count === 0
    ? null
    : { perSecond: (count * SECOND) / spanMs, errorRate: errors / count, p95Ms: weightedP95 / count };
}
