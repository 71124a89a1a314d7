import { setImmediate } from "node:timers/promises";
import { withoutAgentWork } from "../agents/conduct/own-work.ts";
import { ConductWatch } from "../agents/conduct/watch.ts";
import { Filler } from "../agents/ledger/filler.ts";
import { withAgents } from "../agents/ledger/source.ts";
import type { Config } from "../config/schema.ts";
import { ceilTo, floorTo, type Window } from "../core/time.ts";
import { createDetection } from "../detect/detection.ts";
import type { Expectation } from "../detect/signal.ts";
import { Desk } from "../incidents/desk.ts";
import { withoutOwnTelemetry } from "../observe/unseen.ts";
import { overriding, type Source } from "../sources/source.ts";
import { openState } from "../state/database.ts";
import { Journal } from "../state/journal.ts";
import type { AgentSpan, TelemetryStore } from "../telemetry/store.ts";
import { teach } from "./conduct.ts";
import { type Prelude, withPrelude } from "./prelude.ts";
import { ReadAhead } from "./read-ahead.ts";
import { type ReplayedIncident, replayedIncidents } from "./result.ts";

export interface ReplayOptions {
  readonly source: Source & Pick<TelemetryStore, "agentSpans">;
  readonly config: Config;
  readonly window: Window;
  /** Detection learns from this alone. */
  readonly prelude?: Prelude;
  /** The prelude's agent spans. Agents start from the normal that these show. */
  readonly knownSpans?: readonly AgentSpan[];
  readonly expectations?: readonly Expectation[];
  readonly signal?: AbortSignal;
  /** Told the share that is done, from 0 to 1. */
  readonly onProgress?: (share: number) => void;
}

/** Runs the desk over a stretch of the past, a bucket at a time, and returns the incidents that it would have opened. */
export async function replayIncidents(options: ReplayOptions): Promise<ReplayedIncident[]> {
  const { config, window, prelude, expectations = [], signal, onProgress } = options;
  const { bucket, lateness } = config.detection;
  const [from, to] = [floorTo(window.from, bucket), ceilTo(window.to, bucket)];
  const source = withoutOwnTelemetry(prelude ? withPrelude(options.source, prelude, from, bucket) : options.source);
  const ahead = new ReadAhead(source, bucket, to);
  const db = await openState();
  const errors: unknown[] = [];
  let now = from + lateness;
  let ids = 0;
  const journal = new Journal(db);
  const detection = createDetection({
    source: withoutAgentWork(overriding(source, { series: (query) => ahead.series(query) })),
    settings: config.detection,
    expectations,
    learnUntil: prelude && from,
  });
  const conduct = new ConductWatch({ db, bucketMs: bucket, whole: true });
  teach(conduct.fleet, options.knownSpans ?? [], config, from);
  const desk = new Desk({
    journal,
    source: withAgents(source, db),
    detection,
    conduct,
    // Probes and actions would reach today's systems, and say nothing about the past.
    config: { ...config, probes: [], actions: [] },
    clock: () => now,
    newId: (prefix) => `${prefix}-${++ids}`,
    onError: (error) => errors.push(error),
  });
  try {
    await new Filler({ journal, telemetry: source, config, clock: () => now }).fill({ final: true, signal });
    await detection.advance(now);
    for (let through = from; through < to; ) {
      through = Math.min(to, (await ahead.nextBusy(through)) + bucket);
      now = through + lateness;
      await desk.watch();
      await desk.wake();
      await desk.idle();
      if (errors.length > 0) throw errors[0];
      onProgress?.((through - from) / (to - from));
      // On a server, the guard answers on this thread.
      await setImmediate(undefined, { signal });
    }
    return await replayedIncidents(db);
  } finally {
    await db.destroy();
  }
}
