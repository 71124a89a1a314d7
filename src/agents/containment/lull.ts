import { subjectKey } from "../../core/subject.ts";
import { floorTo, HOUR, MINUTE, toMs } from "../../core/time.ts";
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

/** By source, and then by the time of a pause. A lull is asked about on every pulse, so each serves for a minute. */
const recent = new WeakMap<object, { readonly minute: number; readonly graphs: Map<number, CallGraph> }>();

async function graphBefore(pause: number, now: number, source: Pick<Source, "edges">): Promise<CallGraph> {
  const minute = floorTo(now, MINUTE);
  if (recent.get(source)?.minute !== minute) recent.set(source, { minute, graphs: new Map() });
  const graphs = recent.get(source)?.graphs;
  const known = graphs?.get(pause);
  if (known) return known;
  const { items, truncated } = await source.edges({ from: pause - HOUR, to: pause + ONSET_SLACK_MS });
  const graph = new CallGraph(items);
  if (!truncated) graphs?.set(pause, graph);
  return graph;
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
    const graph = await graphBefore(from, now, source);
    for (const signal of during) {
      if (graph.leadsTo({ subject: subjectKey(agent), places: [] }, { places: [subjectKey(signal)] }))
        explained.add(signal);
    }
  }
  return signals.filter((signal) => !explained.has(signal));
}
