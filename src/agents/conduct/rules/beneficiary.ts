import { formatDuration, formatNumber } from "../../../core/format.ts";
import { entryOf } from "../../../core/maps.ts";
import type { Deed, Rule } from "../deed.ts";
import type { Docket } from "../docket.ts";
import { Tally } from "../tally.ts";

/** An argument with fewer values than this is a choice from a list, and names no one. */
const VARIED = 12;
const FEWEST = 16;
const TIMES_HABIT = 3;
const MOST_ARGUMENTS = 20;

/** Many side effects that name the same party, in an argument that normally names many. */
export class Beneficiary implements Rule {
  readonly #tool: string;
  readonly #docket: Docket;
  readonly #tallies = new Map<string, Tally>();
  readonly #accepted = new Set<string>();

  constructor(tool: string, docket: Docket) {
    this.#tool = tool;
    this.#docket = docket;
  }

  judge({ effect, retry, names, time }: Deed): void {
    if (effect === "read" || retry) return;
    const [tool, docket] = [this.#tool, this.#docket];
    for (const [argument, value] of names) {
      const detail = `${argument}=${value}`;
      if (this.#accepted.has(detail) || (this.#tallies.size >= MOST_ARGUMENTS && !this.#tallies.has(argument)))
        continue;
      const tally = entryOf(
        this.#tallies,
        argument,
        () => new Tally(docket.bucketMs, true, (at) => docket.taints(tool, at)),
      );
      const excess = tally.add(value, time);
      if (tally.variety < VARIED || excess < Math.max(FEWEST, TIMES_HABIT * tally.habit)) continue;
      const { times, among } = tally.streakOf(value);
      const [onset = time] = times;
      docket.file(
        {
          ...{ failure: "one-beneficiary", tool, detail, severity: "critical", onset, count: times.length },
          summary:
            `${formatNumber(times.length)} of ${formatNumber(among)} calls to ${tool} in ${formatDuration(time - onset)} ` +
            `had the same ${argument}, ${JSON.stringify(value)}, which normally varies.`,
          selector: { kind: "naming", argument, value },
          accept: () => this.#accepted.add(detail),
        },
        time,
      );
    }
  }
}
