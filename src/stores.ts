import type { Config } from "./config/schema.ts";
import type { Clock } from "./core/time.ts";
import { lockDataFolder, makeDataFolder } from "./data/folder.ts";
import type { Environment } from "./investigate/model/settings.ts";
import { joinReplicas, type Replicas } from "./replicas/replicas.ts";
import { besideReplicas } from "./replicas/telemetry.ts";
import { refuseNewerState } from "./state/format.ts";
import { Journal } from "./state/journal.ts";
import { databaseUrlIn, openStateOf, stateFileIn } from "./state/location.ts";
import { clickHouseUrlIn } from "./telemetry/clickhouse/address.ts";
import { openTelemetryStore } from "./telemetry/duckdb/open.ts";
import type { TelemetryStore } from "./telemetry/store.ts";

export interface StoreOptions {
  readonly config: Config;
  readonly environment: Environment;
  readonly clock: Clock;
  onError(error: unknown): void;
}

export interface Stores {
  readonly journal: Journal;
  readonly replicas: Replicas;
  /** DuckDB or ClickHouse. */
  readonly store: TelemetryStore;
  /** The same, except that it refuses what would end up on one replica's disk alone. */
  readonly telemetry: TelemetryStore;
  close(): Promise<void>;
}

/** Embedded stores in the data folder, or the engines that the environment names. */
export async function openStores(dataDir: string, options: StoreOptions): Promise<Stores> {
  const { config, environment, clock, onError } = options;
  await makeDataFolder(dataDir);
  const url = databaseUrlIn(environment);
  // Opening telemetry writes to its file, which must not happen beside a state that is refused.
  if (!url) refuseNewerState(stateFileIn(dataDir));
  const { bucket: bucketMs, lateness: latenessMs } = config.detection;
  const keeping = { bucketMs, latenessMs, retention: config.retention, clock };
  const clickHouseUrl = clickHouseUrlIn(environment);
  const opened: { close(): Promise<void> }[] = [];
  const unlock = url ? undefined : lockDataFolder(dataDir);
  const kept = (store: TelemetryStore): TelemetryStore => {
    opened.push(store);
    return store;
  };
  const openEmbedded = (): Promise<TelemetryStore> => openTelemetryStore({ directory: dataDir, ...keeping }).then(kept);
  const close = async (): Promise<void> => {
    for (const one of opened.toReversed()) await one.close();
    unlock?.();
  };
  try {
    // Before the state, which must not be migrated beside telemetry that is refused.
    const embedded = url || clickHouseUrl ? undefined : await openEmbedded();
    const db = await openStateOf(dataDir, environment);
    opened.unshift({ close: () => db.destroy() });
    const journal = new Journal(db);
    const store = clickHouseUrl
      ? await import("./telemetry/clickhouse/open.ts")
          .then(({ openClickHouseStore }) => openClickHouseStore({ url: clickHouseUrl, journal, ...keeping }))
          .then(kept)
      : (embedded ?? (await openEmbedded()));
    const replicas = await joinReplicas(url, journal, onError);
    opened.push(replicas);
    const telemetry = url && !clickHouseUrl ? besideReplicas(store, db, replicas.count, environment) : store;
    return { journal, replicas, store, telemetry, close };
  } catch (error) {
    await close();
    throw error;
  }
}
