import { ONSET_SLACK_MS } from "../agents/conduct/blame.ts";
import type { Fleet } from "../agents/conduct/fleet.ts";
import { ConductWatch } from "../agents/conduct/watch.ts";
import { Filler } from "../agents/ledger/filler.ts";
import { observedEntry, observedUsage } from "../agents/ledger/observed.ts";
import { withAgents } from "../agents/ledger/source.ts";
import { settingsOf } from "../agents/settings.ts";
import { readActivity } from "../agents/spans/read.ts";
import type { Config } from "../config/schema.ts";
import { DAY, toMs, type Window } from "../core/time.ts";
import type { Signal } from "../detect/signal.ts";
import type { Source } from "../sources/source.ts";
import { openState } from "../state/database.ts";
import { Journal } from "../state/journal.ts";
import type { AgentSpan, TelemetryStore } from "../telemetry/store.ts";

export interface RecordedConduct {
  /** The recording with its ledger. */
  readonly source: Source;
  readonly signals: readonly Signal[];
  close(): Promise<void>;
}

/** The signals that a recording's agents raise in a window, for a diagnosis that has no incident behind it. */
export async function recordedConduct(
  telemetry: TelemetryStore,
  config: Config,
  { from, to }: Window,
): Promise<RecordedConduct> {
  const db = await openState();
  await new Filler({ journal: new Journal(db), telemetry, config, clock: () => to }).fill({ final: true });
  const watch = new ConductWatch({ db, bucketMs: config.detection.bucket, whole: true });
  await watch.advance(to);
  const signals = watch.fleet.history().filter(({ onsetAt }) => toMs(onsetAt) >= from - ONSET_SLACK_MS);
  return { source: withAgents(telemetry, db), signals, close: () => db.destroy() };
}

/** Teaches a fleet known-good spans, moved to a day before `start` so that nothing in them is still firing then. */
export function teach(fleet: Fleet, spans: readonly AgentSpan[], config: Config, start: number): void {
  const activities = readActivity(spans);
  const shift = start - DAY - (activities.at(-1)?.time ?? 0);
  const authenticated = spans.every((span) => span.authenticated);
  for (const activity of activities) {
    const moved = { ...activity, time: activity.time + shift };
    if (moved.kind === "tool")
      fleet.addCall(observedEntry(moved, settingsOf(config.agents, moved.agent), authenticated));
    if (moved.kind === "model") fleet.addUsage(observedUsage(moved, authenticated));
  }
}
