import { sealRulings } from "./audit/seals.ts";
import { fetching } from "./connections/feeds.ts";
import { type Loop, repeat } from "./core/repeat.ts";
import { HOUR, MINUTE, SECOND } from "./core/time.ts";
import { applyRetention } from "./data/retention.ts";
import type { Nightdesk } from "./nightdesk.ts";
import { pruneChanges } from "./replicas/telemetry.ts";

type Parts = Omit<Nightdesk, "close">;

const PULSE_MS = SECOND / 2;

/** Detection and what hangs on its fold, which one replica has at a time. It catches up before its loops start. */
export function startWatching(parts: Parts, closing: AbortController): Loop {
  const { clock, detection, desk, replicas, ticks, onError } = parts;
  const { watchdog } = parts.health;
  const watch = async (): Promise<void> => {
    const before = detection.through();
    await desk.watch();
    if (detection.through() === before || closing.signal.aborted) return;
    await desk.wake();
    ticks.emit("tick");
  };
  return replicas.duties.hold("detection", async () => {
    const outside = await detection.takeOver();
    await desk.watch().catch(onError);
    const loops = [
      repeat(watchdog.round("detection", watch), PULSE_MS, onError),
      repeat(
        watchdog.round("reports", () => desk.watchReports()),
        PULSE_MS,
        onError,
      ),
      ...outside.map((one) => fetching({ name: one.name }, () => one.advance(clock()), { watchdog, closing, onError })),
    ];
    const stop = async (): Promise<void> => {
      await Promise.all(loops.map((loop) => loop.stop()));
      detection.handOn();
    };
    return [{ stop }];
  });
}

/** What a running Nightdesk does again and again. Each has its own loop, so that a slow one delays no other. */
export function startPulse(parts: Parts, closing: AbortController): Loop[] {
  const { config, clock, journal, telemetry, filler, guard, detection, desk, replicas, ticks, onError } = parts;
  const { duties } = replicas;
  const { watchdog } = parts.health;
  const duty = (name: string, pauseMs: number, work: () => Promise<void>, allowMs = 0): Loop =>
    duties.every(name, pauseMs, watchdog.round(name, work, { allowMs }));
  const { ledger, evidence, incidents } = config.retention;
  const retain = async (): Promise<void> => {
    await applyRetention(parts, closing.signal);
    await pruneChanges(journal.db, clock() - config.retention.rollups);
  };
  const follow = async (): Promise<void> => {
    if (detection.isHere()) return;
    const before = detection.through();
    await detection.readBulletin();
    await desk.follow();
    if (detection.through() !== before) ticks.emit("tick");
  };
  return [
    // On every replica.
    repeat(watchdog.round("following", follow), PULSE_MS, onError),
    repeat(
      watchdog.round("incidents", () => desk.wake()),
      PULSE_MS,
      onError,
    ),
    // On one, or one for each telemetry store.
    duties.hold(`ledger ${telemetry.id}`, () => {
      filler.rewind();
      return [
        repeat(
          watchdog.round("ledger", () => filler.fill(closing)),
          PULSE_MS / 2,
          onError,
        ),
      ];
    }),
    duty("guard", PULSE_MS, () => guard.sweep()),
    duty("alerts", PULSE_MS / 2, () => desk.alerts.watchAndRest()),
    duty("seals", MINUTE, () => sealRulings(journal, clock, closing.signal)),
    duty("retention", Math.min(10 * MINUTE, ledger, evidence, incidents), retain, HOUR),
  ];
}
