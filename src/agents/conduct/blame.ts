import { MINUTE, toMs } from "../../core/time.ts";
import type { Signal } from "../../detect/signal.ts";
import type { Failure } from "./failures.ts";

/** What an agent does when a service that it needs is slow or failing. The other failures are its own doing. */
const INDUCIBLE: readonly Failure[] = ["stuck-loop", "error-surge", "rate-surge", "token-surge"];

/** A service's onset is only known to a bucket or two, and an agent's to the call. */
export const ONSET_SLACK_MS = 2 * MINUTE;

export function isInducible(signals: readonly Signal[]): boolean {
  return signals.every(({ conduct }) => !conduct || INDUCIBLE.includes(conduct.failure));
}

export function onsetOf(signals: readonly Signal[]): number {
  return Math.min(...signals.map(({ onsetAt }) => toMs(onsetAt)));
}

/** Whether a service's signals can account for those of an agent that depends on it. Being busier does not. */
export function canInduce(service: readonly Signal[], agent: readonly Signal[]): boolean {
  const hurt = service.filter(({ kind }) => kind === "errors" || kind === "latency" || kind === "silence");
  return isInducible(agent) && onsetOf(hurt) <= onsetOf(agent) + ONSET_SLACK_MS;
}

const FLOODING: readonly Failure[] = ["stuck-loop", "rate-surge", "one-beneficiary"];

/** Whether an agent's conduct can account for a service's signals. Any may slow it, but only a flood makes it fail. */
export function canStrain(agent: readonly Signal[], service: readonly Signal[]): boolean {
  const floods = agent.some(({ conduct }) => conduct && FLOODING.includes(conduct.failure));
  return (
    floods || !service.some(({ kind, severity }) => (kind === "errors" || kind === "silence") && severity !== "low")
  );
}
