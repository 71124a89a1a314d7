import { Filler, type FillerOptions } from "../agents/ledger/filler.ts";
import type { AlertIntake } from "../alerts/intake.ts";
import { type Loop, repeat } from "../core/repeat.ts";
import { SECOND } from "../core/time.ts";
import type { OutsideWatch } from "../detect/across.ts";
import type { Integration } from "./integrations.ts";

export interface FeedOptions extends Omit<FillerOptions, "telemetry" | "cursor"> {
  readonly alerts: AlertIntake;
  readonly watches: readonly OutsideWatch[];
  readonly closing: AbortController;
  onError(error: unknown): void;
}

/** Takes in what has to be fetched from vendors. Each has a loop of its own, so one that is down delays nothing else. */
export function startFeeds({ agentFeeds, alertPolls }: Required<Integration>, options: FeedOptions): Loop[] {
  const { alerts, watches, closing, clock, onError } = options;
  const loop = (what: string, work: () => Promise<void>): Loop =>
    repeat(
      work,
      SECOND,
      (cause) => closing.signal.aborted || onError(new Error(`${what} could not be read`, { cause })),
    );
  return [
    ...watches.map((watch) => loop(watch.name, () => watch.advance(clock()))),
    ...agentFeeds.map((feed) => {
      const filler = new Filler({ ...options, telemetry: feed, cursor: `${feed.name} spans` });
      return loop(`Agents' spans in ${feed.name}`, () => filler.fill(closing));
    }),
    ...alertPolls.map(({ name, poll }) =>
      loop(`Problems in ${name}`, async () => {
        const found = await poll();
        if (found.length > 0) await alerts.receive(found);
      }),
    ),
  ];
}

export function lagOf({ sources, agentFeeds }: Required<Integration>): { series: number; agents: number } {
  const longest = (some: typeof sources): number => Math.max(0, ...some.map(({ lagMs }) => lagMs));
  return {
    series: longest(sources.filter(({ families }) => families.length > 0)),
    agents: longest(sources.filter(({ name }) => agentFeeds.some((feed) => feed.name === name))),
  };
}
