import { MINUTE, toMs } from "../core/time.ts";
import type { DetectionOptions } from "./detection.ts";
import type { Detection } from "./signal.ts";

/** A smaller step back is waited out. */
const SET_BACK_MS = MINUTE;

/**
 * A fold only goes forward, so once a clock that ran ahead is set right, it would see nothing until that time came
 * again. Then this builds it anew from the stored data, as a restart does. It also keeps passes from overlapping.
 */
export function rewinding(options: DetectionOptions, open: (options: DetectionOptions) => Detection): Detection {
  const expectations = [...options.expectations];
  let fold = open(options);
  let pass: Promise<unknown> = Promise.resolve();

  async function advance(now: number): Promise<void> {
    if (now > fold.through() - SET_BACK_MS) return fold.advance(now);
    const firing = fold.firing().filter(({ breach }) => breach && toMs(breach.firedAt) <= now);
    const rebuilt = open({ ...options, expectations, past: [...(options.past ?? []), ...firing] });
    const known = expectations.length;
    await rebuilt.advance(now);
    for (const expectation of expectations.slice(known)) rebuilt.expect(expectation);
    fold = rebuilt;
  }

  return {
    advance(now) {
      const advanced = pass.then(() => advance(now));
      pass = advanced.catch(() => undefined);
      return advanced;
    },
    firing: () => fold.firing(),
    lapsed: () => fold.lapsed(),
    health: () => fold.health(),
    through: () => fold.through(),
    expect(expectation) {
      expectations.push(expectation);
      fold.expect(expectation);
    },
  };
}
