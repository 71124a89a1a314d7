import { entryOf } from "../core/maps.ts";
import { subjectKey } from "../core/subject.ts";
import { MINUTE, toMs } from "../core/time.ts";
import type { Correlation, Group } from "../detect/correlate.ts";
import type { Signal } from "../detect/signal.ts";

/** So many subjects of one environment do not begin to alert within so short a time by chance. */
const STORM = { subjects: 10, withinMs: 5 * MINUTE };

interface Member {
  readonly signal: Signal;
  readonly onset: number;
  /** Absent for a fresh signal. */
  readonly incidentId?: string;
}

/** Alerts tell nothing of who calls whom, so a lost node or network is known by its breadth alone. */
export function stormsOf({ fresh, open }: Pick<Correlation, "fresh" | "open">): Group[] {
  if (!fresh.some(({ alert }) => alert)) return [];
  const byEnvironment = new Map<string, Member[]>();
  for (const { id, signals } of [...open, { id: undefined, signals: fresh }]) {
    for (const signal of signals.filter(({ conduct }) => !conduct)) {
      entryOf(byEnvironment, signal.environment, () => []).push({
        signal,
        onset: toMs(signal.onsetAt),
        incidentId: id,
      });
    }
  }
  return [...byEnvironment.values()]
    .flatMap(crowdedStretches)
    .map((members) => {
      const held = new Set(members.map(({ incidentId }) => incidentId));
      return {
        incidentIds: open.map(({ id }) => id).filter((id) => held.has(id)),
        signals: members.filter(({ incidentId }) => !incidentId).map(({ signal }) => signal),
      };
    })
    .filter(({ signals }) => signals.length > 0);
}

/** Slides a window over the onsets. Crowded windows that overlap are one stretch. */
function crowdedStretches(members: Member[]): Member[][] {
  members.sort((a, b) => a.onset - b.onset);
  const stretches: { from: number; to: number }[] = [];
  const alerting = new Map<string, number>();
  const count = (member: Member | undefined, change: number): void => {
    if (!member?.signal.alert) return;
    const key = subjectKey(member.signal);
    const left = (alerting.get(key) ?? 0) + change;
    if (left > 0) alerting.set(key, left);
    else alerting.delete(key);
  };
  let from = 0;
  for (const [index, member] of members.entries()) {
    count(member, 1);
    while ((members[from]?.onset ?? Infinity) < member.onset - STORM.withinMs) count(members[from++], -1);
    if (alerting.size < STORM.subjects) continue;
    const last = stretches.at(-1);
    if (last && from < last.to) last.to = index + 1;
    else stretches.push({ from, to: index + 1 });
  }
  return stretches.map((stretch) => members.slice(stretch.from, stretch.to));
}
