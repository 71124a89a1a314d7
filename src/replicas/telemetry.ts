import { digestOf } from "../core/digest.ts";
import { Refusal } from "../core/errors.ts";
import { subjectKey } from "../core/subject.ts";
import type { Environment } from "../investigate/model/settings.ts";
import { type Change, overriding } from "../sources/source.ts";
import type { StateDatabase } from "../state/database.ts";
import { isOnCloudRun } from "../state/location.ts";
import type { TelemetryStore } from "../telemetry/store.ts";

/**
 * A store on this replica's disk, beside state that others may share. Telemetry is taken only while this replica is
 * alone, since each would see a part of the traffic and none the whole. Posted changes are few, and go to the state.
 */
export function besideReplicas(
  store: TelemetryStore,
  db: StateDatabase,
  count: () => number,
  environment: Environment,
): TelemetryStore {
  const own: Pick<TelemetryStore, "ingest" | "recordChange" | "changes"> = {
    async ingest(payload) {
      if (isOnCloudRun(environment)) {
        throw new Refusal(
          "forbidden",
          "Not stored: Cloud Run would lose it with its disk. Set NIGHTDESK_CLICKHOUSE_URL.",
        );
      }
      if (count() === 1) return store.ingest(payload);
      // Senders retry this, which carries them over the overlap of a rolling restart.
      const mend = "Set NIGHTDESK_CLICKHOUSE_URL, or run one replica.";
      throw new Refusal("busy", `Not stored: ${count()} replicas are running with no shared telemetry store. ${mend}`);
    },

    async recordChange(change) {
      const row = { id: digestOf(change), time: change.time, data: JSON.stringify(change) };
      await db
        .insertInto("changes")
        .values(row)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    },

    async changes(query) {
      const inWindow = db.selectFrom("changes").where("time", ">=", query.from).where("time", "<", query.to);
      const [seen, rows] = await Promise.all([store.changes(query), inWindow.select("data").orderBy("id").execute()]);
      const wanted = query.subjects && new Set(query.subjects.map(subjectKey));
      const posted = rows
        .map(({ data }): Change => JSON.parse(data))
        .filter((one) => wanted?.has(subjectKey(one)) ?? true);
      return { ...seen, items: [...seen.items, ...posted].sort((a, b) => a.time - b.time) };
    },
  };
  return overriding(store, own);
}

export async function pruneChanges(db: StateDatabase, before: number): Promise<void> {
  await db.deleteFrom("changes").where("time", "<", before).execute();
}
