import { subjectKey } from "../../core/subject.ts";
import { HOUR, MINUTE, toMs } from "../../core/time.ts";
import { CallGraph } from "../../detect/call-graph.ts";
import type { Signal } from "../../detect/signal.ts";
import type { Source } from "../../sources/source.ts";
import type { StateDatabase } from "../../state/database.ts";
import { lastPauses } from "../state.ts";

/** An onset is the start of a bucket, so it may come this long before the pause that caused it. */
const ONSET_SLACK_MS = MINUTE;
/** How long traffic has to come back after a resume. */
const RETURN_MS = 10 * MINUTE;

function isLull({ breach }: Signal): boolean {
  if (breach?.measure === "rate") return breach.level < breach.normal;
  return breach?.measure === "presence" || breach?.measure === "skipped-share";
}

/** Pausing an agent quietens whatever it calls. That is no outage, so it pages no one. Errors and delays still do. */
export async function withoutLulls(
  signals: readonly Signal[],
  now: number,
  db: StateDatabase,
  source: Pick<Source, "edges">,
): Promise<readonly Signal[]> {
  const lulls = signals.filter(isLull);
  const explained = new Set<Signal>();
  for (const { agent, from, to = now } of lulls.length > 0 ? await lastPauses(db) : []) {
    const during = lulls.filter(({ onsetAt }) => toMs(onsetAt) >= from - ONSET_SLACK_MS && toMs(onsetAt) <= to);
    if (during.length === 0 || now > to + RETURN_MS) continue;
    const graph = new CallGraph((await source.edges({ from: from - HOUR, to: from + ONSET_SLACK_MS })).items);
    for (const signal of during) {
      if (graph.leadsTo({ subject: subjectKey(agent), places: [] }, { places: [subjectKey(signal)] }))
        explained.add(signal);
    }
  }
  return signals.filter((signal) => !explained.has(signal));
}
