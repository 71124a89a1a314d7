import { plural } from "../core/format.ts";
import type { Instant } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Stamp } from "../state/journal.ts";

export type DataEvent =
  /** It never says which value or run, since that is what must go. */
  | { readonly type: "erasure.ordered"; readonly incidentId?: string; readonly runs: number; readonly values: number }
  | { readonly type: "backup.taken" }
  | { readonly type: "backup.restored"; readonly takenAt: Instant; readonly keptTokens: boolean };

export const DATA = "data";

export function describeDataEvent(event: DataEvent & Stamp): string {
  switch (event.type) {
    case "erasure.ordered": {
      const { actor, incidentId, runs, values } = event;
      const what = [incidentId, runs > 0 && plural(runs, "run"), values > 0 && plural(values, "value")];
      return `${actor} ordered the erasure of ${what.filter(Boolean).join(" and ")}.`;
    }
    case "backup.taken":
      return `${event.actor} took a backup.`;
    case "backup.restored":
      return `${event.actor} restored the backup of ${event.takenAt}${event.keptTokens ? ", with its tokens" : ""}.`;
  }
}

/** What Nightdesk did between the backup and this time is not on record. */
export async function lastRestoreAt(db: StateDatabase): Promise<Instant | undefined> {
  const restores = db
    .selectFrom("events")
    .select("at")
    .where("stream", "=", DATA)
    .where("type", "=", "backup.restored");
  return (await restores.orderBy("at", "desc").limit(1).executeTakeFirst())?.at;
}
