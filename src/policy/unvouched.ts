import type { Action } from "../actions/catalogue.ts";
import { type SubjectRef, sameSubject, subjectKey } from "../core/subject.ts";
import { type Clock, HOUR, MINUTE } from "../core/time.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Journal } from "../state/journal.ts";
import type { TelemetryStore } from "../telemetry/store.ts";

/** Before the onset. It is the baseline that a diagnosis reads, and longer than a sender may date its data ahead. */
export const DOUBTED_FOR_MS = 2 * HOUR;

/** When telemetry that cannot be trusted about a target last came, or 0. */
export interface Unvouched {
  readonly anonymous: number;
  /** With an agent's token, about anything. */
  readonly byAgents: number;
  /** With an agent's token, in the target's own name. */
  readonly impersonating: number;
}

const ANONYMOUS = "telemetry with no credential";
const BY_AGENTS = "telemetry with an agent's token";
const impersonating = (target: SubjectRef): string => `${BY_AGENTS}, as ${subjectKey(target)}`;

export async function unvouchedFor(db: StateDatabase, target: SubjectRef): Promise<Unvouched> {
  const last = async (name: string): Promise<number> => (await cursorOf(db, name)) * MINUTE;
  return {
    anonymous: await last(ANONYMOUS),
    byAgents: await last(BY_AGENTS),
    impersonating: await last(impersonating(target)),
  };
}

interface Stores {
  readonly config: { readonly actions: readonly Action[] };
  readonly telemetry: TelemetryStore;
  readonly journal: Journal;
  readonly clock: Clock;
}

/** Rollups do not say who sent what, so the minute is noted as it comes in. */
export function notingUnvouched({ config, telemetry, journal, clock }: Stores): Pick<TelemetryStore, "ingest"> {
  const noted = new Map<string, { minute: number; stored: Promise<void> }>();
  const note = (name: string): Promise<void> => {
    const [minute, last] = [Math.floor(clock() / MINUTE), noted.get(name)];
    if (last?.minute === minute) return last.stored;
    const stored = journal.transact((db) => setCursor(db, name, minute));
    noted.set(name, { minute, stored });
    stored.catch(() => noted.delete(name));
    return stored;
  };
  return {
    async ingest(payload) {
      if (!payload.authenticated) await note(payload.speaksFor ? BY_AGENTS : ANONYMOUS);
      const outcome = await telemetry.ingest(payload);
      for (const named of outcome.named ?? []) {
        if (config.actions.some(({ target }) => sameSubject(target, named))) await note(impersonating(named));
      }
      return outcome;
    },
  };
}
