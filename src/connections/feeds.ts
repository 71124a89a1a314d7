import { Filler, type FillerOptions } from "../agents/ledger/filler.ts";
import type { AlertIntake } from "../alerts/intake.ts";
import { type Loop, repeat } from "../core/repeat.ts";
import { SECOND } from "../core/time.ts";
import type { Watchdog } from "../health/watchdog.ts";
import type { Duties } from "../replicas/duties.ts";
import type { Integration } from "./integrations.ts";

export interface FeedOptions extends Omit<FillerOptions, "telemetry" | "cursor"> {
  readonly alerts: AlertIntake;
  readonly duties: Duties;
  readonly watchdog: Watchdog;
  readonly closing: AbortController;
  onError(error: unknown): void;
}

/** Each thing that is fetched from a vendor has a loop of its own, so one that is down delays nothing else. */
export function fetching(
  { name, what = name }: { readonly name: string; readonly what?: string },
  work: () => Promise<void>,
  { watchdog, closing, onError }: Pick<FeedOptions, "watchdog" | "closing" | "onError">,
): Loop {
  const report = (cause: unknown): void => onError(new Error(`${what} could not be read`, { cause }));
  return repeat(
    watchdog.round(name, work, { kind: "source", of: what }),
    SECOND,
    (cause) => closing.signal.aborted || report(cause),
  );
}

export function startFeeds({ agentFeeds, alertPolls }: Required<Integration>, options: FeedOptions): Loop {
  const { alerts, duties, closing } = options;
  return duties.hold("vendors", () => [
    ...agentFeeds.map((feed) => {
      const filler = new Filler({ ...options, telemetry: feed, cursor: `${feed.name} spans` });
      return fetching({ name: feed.name, what: `Agents' spans in ${feed.name}` }, () => filler.fill(closing), options);
    }),
    ...alertPolls.map(({ name, poll }) => {
      const receive = async (): Promise<void> => {
        const found = await poll();
        if (found.length > 0) await alerts.receive(found);
      };
      return fetching({ name, what: `Problems in ${name}` }, receive, options);
    }),
  ]);
}

export function lagOf({ sources, agentFeeds }: Required<Integration>): { series: number; agents: number } {
  const longest = (some: typeof sources): number => Math.max(0, ...some.map(({ lagMs }) => lagMs));
  return {
    series: longest(sources.filter(({ families }) => families.length > 0)),
    agents: longest(sources.filter(({ name }) => agentFeeds.some((feed) => feed.name === name))),
  };
}
