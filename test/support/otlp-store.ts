import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { SubjectRef } from "../../src/core/subject.ts";
import { DAY, SECOND } from "../../src/core/time.ts";
import type { SeriesFamily } from "../../src/sources/source.ts";
import { openTelemetryStore, type TelemetryStoreOptions } from "../../src/telemetry/duckdb/open.ts";
import type { TelemetryStore } from "../../src/telemetry/store.ts";

/** Real telemetry stores for tests. What a test opens here is closed and removed when it ends. */

export const T0 = Date.parse("2027-01-02T12:00:00Z");
export const at = (seconds: number): number => T0 + seconds * SECOND;
export const ALWAYS = { from: T0 - 100 * DAY, to: T0 + 100 * DAY };
export const named = (subject: string): SubjectRef => ({ subject, environment: "", namespace: "" });

export async function dataFolder(): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "nightdesk-test-"));
  onTestFinished(() => rm(directory, { recursive: true, force: true }));
  return directory;
}

export async function openStore(options: TelemetryStoreOptions): Promise<TelemetryStore> {
  const store = await openTelemetryStore({ clock: () => at(600), ...options });
  onTestFinished(() => store.close());
  return store;
}

/** The sum of a family's counts, over all time. */
export async function countOf(store: TelemetryStore, family: SeriesFamily, subject: string): Promise<number> {
  const { items } = await store.series({ ...ALWAYS, families: [family], subjects: [named(subject)] });
  return items.flatMap(({ values }) => values.count).reduce((sum: number, count) => sum + (count ?? 0), 0);
}
