import { type Clock, HOUR, MINUTE } from "../core/time.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Journal } from "../state/journal.ts";
import type { TelemetryStore } from "../telemetry/store.ts";

/** Before the onset. It is the baseline that a diagnosis reads, and longer than a sender may date its data ahead. */
export const DOUBTED_FOR_MS = 2 * HOUR;

const MINUTE_OF_LAST = "telemetry with no credential";

export async function lastUnvouched(db: StateDatabase): Promise<number | undefined> {
  return (await cursorOf(db, MINUTE_OF_LAST)) * MINUTE || undefined;
}

interface Stores {
  readonly telemetry: TelemetryStore;
  readonly journal: Journal;
  readonly clock: Clock;
}

/** Rollups do not say who sent what, so the minute is noted, before the data can be read. */
export function notingUnvouched({ telemetry, journal, clock }: Stores): Pick<TelemetryStore, "ingest"> {
  let noted = { minute: 0, stored: Promise.resolve() };
  const note = (): Promise<void> => {
    const minute = Math.floor(clock() / MINUTE);
    if (minute !== noted.minute) {
      const stored = journal.transact((db) => setCursor(db, MINUTE_OF_LAST, minute));
      noted = { minute, stored };
      stored.catch(() => (noted.minute = 0));
    }
    return noted.stored;
  };
  return {
    ingest: (payload) =>
      payload.authenticated ? telemetry.ingest(payload) : note().then(() => telemetry.ingest(payload)),
  };
}
