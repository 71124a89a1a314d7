import { type Loop, repeat } from "./core/repeat.ts";
import { MINUTE, SECOND } from "./core/time.ts";
import { pruneLedger } from "./incidents/ledger-retention.ts";
import type { Nightdesk } from "./nightdesk.ts";

const PULSE_MS = SECOND / 2;

/** What a running Nightdesk does again and again. Each has its own loop, so that a slow one delays no other. */
export function startPulse(parts: Omit<Nightdesk, "close">, closing: AbortController): Loop[] {
  const { config, clock, journal, filler, guard, detection, desk, ticks, onError } = parts;
  const every = (ms: number, work: () => Promise<void>): Loop => repeat(work, ms, onError);
  const watch = async (): Promise<void> => {
    const before = detection.through();
    await desk.watch();
    if (detection.through() === before) return;
    await desk.wake();
    ticks.emit("tick");
  };
  return [
    every(PULSE_MS / 2, () => filler.fill(closing)),
    every(PULSE_MS, () => guard.sweep()),
    every(PULSE_MS, watch),
    every(PULSE_MS / 2, () => desk.alerts.watchAndRest()),
    every(PULSE_MS, () => desk.watchReports()),
    every(PULSE_MS, () => desk.wake()),
    every(10 * MINUTE, () => pruneLedger(journal.db, clock() - config.retention.ledger, closing.signal)),
  ];
}
