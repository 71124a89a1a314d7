import { expect, test } from "vitest";
import { pauseAfter } from "../core/repeat.ts";
import { MINUTE } from "../core/time.ts";
import { Watchdog } from "./watchdog.ts";

test.each([500, MINUTE, 10 * MINUTE])(
  "a loop with a pause of %d ms that keeps failing becomes overdue",
  async (pauseMs) => {
    let now = 0;
    const watchdog = new Watchdog(
      5 * MINUTE,
      () => now,
      () => {},
    );
    const round = watchdog.round("retention", () => Promise.reject(new Error("broken")));
    for (let failures = 1; now < 6 * MINUTE; failures++) {
      await round().catch(() => {});
      now += pauseAfter(failures, pauseMs);
      watchdog.inspect();
    }
    expect(watchdog.inspect()).toMatchObject([{ isOverdue: true }]);
  },
);
