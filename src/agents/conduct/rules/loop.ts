import { formatDuration, formatNumber } from "../../../core/format.ts";
import type { Deed, Rule } from "../deed.ts";
import type { Docket } from "../docket.ts";
import { Tally } from "../tally.ts";

/** Reads that succeed may be polling, whose length varies widely, so they are given more room and learned longer. */
const ROOM = {
  polling: { fewest: 15, timesHabit: 5, calls: 200 },
  other: { fewest: 10, timesHabit: 3, calls: 30 },
};

/** The same call again and again: within one run, or across runs for agents that start a trace for each try. */
export class Loop implements Rule {
  readonly #tool: string;
  readonly #docket: Docket;
  readonly #inRun: Tally;
  readonly #acrossRuns: Tally;

  constructor(tool: string, docket: Docket) {
    const tainted = (time: number): boolean => docket.taints(tool, time);
    this.#tool = tool;
    this.#docket = docket;
    this.#inRun = new Tally(docket.bucketMs, false, tainted);
    this.#acrossRuns = new Tally(docket.bucketMs, true, tainted);
  }

  judge({ signature, runId, effect, outcome, time }: Deed): void {
    if (signature === undefined) return;
    const polling = effect === "read" && outcome !== "failed";
    const { fewest, timesHabit, calls } = ROOM[polling ? "polling" : "other"];
    const [looping] = [
      { tally: this.#inRun, key: `${signature} ${runId}`, runId },
      { tally: this.#acrossRuns, key: signature, runId: undefined },
    ].filter(({ tally, key }) => {
      const excess = tally.add(key, time);
      const inexperience = 1 + calls / (tally.learned + calls / 4);
      return excess >= inexperience * Math.max(fewest, timesHabit * tally.habit);
    });
    if (!looping) return;
    const { times } = looping.tally.streakOf(looping.key);
    // The first call was meant. Only its repeats are suspects.
    const [first = time, onset = time] = times;
    const where = looping.runId === undefined ? "" : " in one run";
    this.#docket.file(
      {
        ...{ failure: "stuck-loop", tool: this.#tool, detail: signature, onset, count: times.length },
        // Many runs may well read the same thing, when it is in the news.
        severity: polling && looping.runId === undefined ? "low" : "critical",
        summary:
          `${this.#tool} was called ${formatNumber(times.length)} times${where} with the same arguments, ` +
          `in ${formatDuration(time - first)}.`,
        selector: { kind: "identical", signature, runId: looping.runId },
        accept: () => {
          for (const tally of [this.#inRun, this.#acrossRuns]) tally.accept(times.length);
        },
      },
      time,
    );
  }
}
