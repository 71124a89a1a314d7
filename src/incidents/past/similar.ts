import { messageOf } from "../../core/errors.ts";
import { firstOfEach } from "../../core/lists.ts";
import { sameSubject } from "../../core/subject.ts";
import type { PastIncident } from "../../investigate/lookups/lookups.ts";
import type { StateDatabase } from "../../state/database.ts";
import { historyOf } from "../store.ts";
import { latestRecaps, recall } from "./past.ts";
import { type Recap, recapOf } from "./recap.ts";

/** A past incident, with what it is compared by. */
export type Precedent = PastIncident & Pick<Recap, "faultClass" | "symptoms">;

/** Somewhere that remembers past trouble. It only fetches; likeness is judged here, the same for all. */
export interface Archive {
  /** Missing for Nightdesk's own. */
  readonly name?: string;
  /** What ended before this incident opened, on its subject or on the others. */
  before(incident: Recap, others: readonly string[]): Promise<readonly Precedent[]>;
}

export interface SimilarIncident extends PastIncident {
  /** The outside archive that it came from, if any. */
  readonly archive?: string;
  readonly alike: string;
}

export interface Similar {
  /** Likest first, and then newest. */
  readonly items: readonly SimilarIncident[];
  /** Archives that could not be read. */
  readonly gaps: readonly string[];
}

const MOST = { shown: 5, otherSubjects: 5 };

export function ownArchive(db: StateDatabase): Archive {
  return {
    async before({ subject, faultClass, openedAt: before }, others) {
      const queries = [{ subject, faultClass }, { subject }, ...others.map((other) => ({ subject: other }))];
      const found = await Promise.all(queries.map((query) => latestRecaps(db, { ...query, before })));
      return firstOfEach(found.flat(), ({ id }) => id).map((recap) => ({
        ...recall(recap),
        faultClass: recap.faultClass,
        symptoms: recap.symptoms,
      }));
    },
  };
}

export async function similarTo(db: StateDatabase, id: string, archives: readonly Archive[]): Promise<Similar> {
  const { incident, events } = await historyOf(db, id);
  const recap = recapOf(incident, events);
  const involved = new Set(
    [...(incident.diagnosis?.suspects ?? []), ...incident.signals].map(({ subject }) => subject),
  );
  const others = [...involved].filter((name) => name !== recap.subject).slice(0, MOST.otherSubjects);
  const gaps: string[] = [];
  const found = await Promise.all(
    archives.map(async (archive) => {
      const precedents = await archive.before(recap, others).catch((error) => {
        gaps.push(`Could not read past incidents from ${archive.name ?? "the journal"}: ${messageOf(error)}`);
        return [];
      });
      return precedents.map((one) => ({ ...one, archive: archive.name, ...likeness(recap, one) }));
    }),
  );
  const items = found
    .flat()
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || b.openedAt.localeCompare(a.openedAt))
    .slice(0, MOST.shown)
    .map(({ score: _, symptoms: __, ...shown }) => shown);
  return { items, gaps };
}

function likeness(now: Recap, then: Precedent): { score: number; alike: string } {
  const shared = now.symptoms.filter((symptom) => then.symptoms.includes(symptom));
  const overlap = shared.length / new Set([...now.symptoms, ...then.symptoms]).size;
  const isSameCause =
    now.subject === then.subject && now.faultClass !== undefined && now.faultClass === then.faultClass;
  // Coarse steps, so that among much the same incidents the newest comes first.
  const steps = Math.round(2 * overlap);
  const reasons = [
    ...(isSameCause ? [sameSubject(now, then) ? "the same cause" : "the same cause, elsewhere"] : []),
    ...(steps > 0 ? [`the same symptoms (${shared.slice(0, 3).join(", ")})`] : []),
  ];
  const score = (isSameCause ? 4 : 0) + steps;
  return { score: score && score + (sameSubject(now, then) ? 1.5 : 0), alike: `It had ${reasons.join(" and ")}.` };
}
