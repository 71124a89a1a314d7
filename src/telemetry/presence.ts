import { entryOf } from "../core/maps.ts";
import { MINUTE } from "../core/time.ts";
import type { SubjectInfo } from "../sources/source.ts";

/** An instance that was not heard from for this long has been away. */
export const ABSENCE = 10 * MINUTE;
/** Past this, a subject's short-lived instances are no longer told apart, and past twice this its versions. */
const MAX_STINTS = 2000;

/** A stretch of time in which one instance of a subject was seen at one version. */
export interface Stint {
  readonly subject: number;
  readonly kind: SubjectInfo["kind"];
  readonly version: string;
  readonly instance: string;
  first: number;
  last: number;
}

export interface VersionChange {
  readonly time: number;
  readonly version: string;
  readonly previousVersion: string;
}

/** When each subject was seen, and at which versions. */
export class Presence {
  readonly bySubject = new Map<number, Stint[]>();
  readonly #bucketMs: number;

  constructor(bucketMs: number) {
    this.#bucketMs = bucketMs;
  }

  add(sighting: Stint): void {
    const stints = entryOf(this.bySubject, sighting.subject, () => []);
    const seen = stints.length < 2 * MAX_STINTS ? sighting : { ...sighting, version: "" };
    const crowded = stints.length >= MAX_STINTS;
    const joined = stints.findLast((stint) => {
      if (stint.version !== seen.version || stint.kind !== seen.kind) return false;
      if (stint.instance !== seen.instance && !crowded) return false;
      const from = Math.min(stint.last, seen.last);
      const to = Math.max(stint.first, seen.first);
      if (to - from <= this.#bucketMs) return true;
      return (
        to - from < ABSENCE && !stints.some((other) => isRival(other, seen) && other.first < to && other.last > from)
      );
    });
    if (!joined) stints.push({ ...seen });
    else {
      joined.first = Math.min(joined.first, seen.first);
      joined.last = Math.max(joined.last, seen.last);
    }
  }

  keep(wanted: (stint: Stint) => boolean): void {
    for (const [subject, stints] of this.bySubject) {
      const kept = stints.filter(wanted);
      if (kept.length > 0) this.bySubject.set(subject, kept);
      else this.bySubject.delete(subject);
    }
  }

  all(): Stint[] {
    return [...this.bySubject.values()].flat();
  }

  /** The subject as it was known just before `time`, or undefined if it had not been seen. */
  describe(
    subject: number,
    time: number,
  ): Pick<SubjectInfo, "kind" | "version" | "firstSeen" | "lastSeen"> | undefined {
    const stints = (this.bySubject.get(subject) ?? []).filter((stint) => stint.first < time);
    if (stints.length === 0) return undefined;
    const kinds = new Set(stints.map((stint) => stint.kind));
    const versioned = stints.filter((stint) => stint.version).sort((a, b) => a.last - b.last);
    const latest = Math.min(time, versioned.at(-1)?.last ?? time);
    const arrived = this.changes(subject).findLast((change) => change.time < time)?.version;
    const running = versioned.filter((stint) => stint.last >= latest - this.#bucketMs);
    return {
      kind: (["agent", "service"] as const).find((kind) => kinds.has(kind)) ?? "dependency",
      version: (running.find((stint) => stint.version === arrived) ?? running.at(-1))?.version ?? "",
      firstSeen: stints.reduce((first, stint) => Math.min(first, stint.first), Infinity),
      lastSeen: Math.min(
        time,
        stints.reduce((last, stint) => Math.max(last, stint.last), -Infinity),
      ),
    };
  }

  /** Each arrival of a version, oldest first. Two versions that take turns side by side make one change. */
  changes(subject: number): VersionChange[] {
    const stints = (this.bySubject.get(subject) ?? [])
      .filter((stint) => stint.version)
      .sort((a, b) => a.first - b.first);
    const changes: VersionChange[] = [];
    /** Of each version, the stint that ends last. */
    const latest = new Map<string, Stint>();
    let current = stints[0];
    for (const stint of stints) {
      // A release that was withdrawn before it took over leaves the older version as the current one.
      const currentLast = latest.get(current?.version ?? "")?.last ?? Infinity;
      if (stint.first - currentLast >= ABSENCE) {
        current = [...latest.values()].findLast((other) => other.last - currentLast >= ABSENCE / 2) ?? current;
      }
      const own = latest.get(stint.version);
      if (current && current.version !== stint.version && (!own || this.#isReturn(stint, own.last, current, stints))) {
        changes.push({ time: stint.first, version: stint.version, previousVersion: current.version });
        current = stint;
      }
      if (!own || own.last < stint.last) latest.set(stint.version, stint);
    }
    return changes;
  }

  /** Whether an earlier version has come back, as opposed to never having left. */
  #isReturn(stint: Stint, ownLast: number, current: Stint, stints: readonly Stint[]): boolean {
    const absence = stint.first - ownLast;
    if (absence <= 0) return false;
    if (absence >= ABSENCE) return true;
    const isNewInstance = !stints.some((other) => other.instance === stint.instance && other.first < stint.first);
    if (stint.instance && isNewInstance) return true;
    const handedOver = stint.first + this.#bucketMs;
    const soon = Math.min(stint.first + ABSENCE, stint.instance ? stint.last : Infinity);
    const takesTurns = stints.some(
      ({ version, first, last }) =>
        version === current.version && last > handedOver && first < soon && stint.last - last < ABSENCE,
    );
    return stint.instance === current.instance && !takesTurns;
  }
}

function isRival(other: Stint, stint: Stint): boolean {
  return other.version !== "" && stint.version !== "" && other.version !== stint.version;
}
