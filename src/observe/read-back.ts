import { MINUTE, toMs } from "../core/time.ts";
import type { Recorded } from "../incidents/events.ts";
import type { ReadBackEvent, ReadBackResult } from "../investigate/self-check/verdict.ts";
import type { Source } from "../sources/source.ts";
import { spanIdOf, traceIdOf } from "./records.ts";
import { checkIn, type History, toolSpanName } from "./trace.ts";

/** Somewhere that Nightdesk's own trace can be read from. */
export interface Backend {
  readonly name: string;
  readonly source: Pick<Source, "spans">;
  /** How long its data takes to arrive. */
  readonly lagMs: number;
  readonly speaksDql?: boolean;
}

const MAX_SPANS = 5000;

/** Asks each backend in turn whether the trace shows the tool calls that a verdict counted. Undefined for other events. */
export async function readBack(
  event: Recorded,
  { incident, events }: History,
  backends: readonly Backend[],
): Promise<ReadBackEvent | undefined> {
  const judged = checkIn(event, events.slice(0, event.seq - 1));
  if (!judged) return undefined;
  const { calls } = judged.check;
  const query = {
    traceId: traceIdOf(incident.id),
    from: Math.min(toMs(event.at), ...calls.map(({ startedAt }) => toMs(startedAt))) - MINUTE,
    to: toMs(event.at) + MINUTE,
    order: "newest",
    limit: MAX_SPANS,
  } as const;
  const ask = async ({ source }: Backend): Promise<ReadBackResult> => {
    const { items } = await source.spans(query);
    // A reinvestigation also counts the calls of the attempts before it.
    const parents = Array.from({ length: Math.max(1, judged.attempt) }, (_, index) =>
      spanIdOf(incident.id, ...judged.parent.slice(0, 2), ...(index > 0 ? [index + 1] : [])),
    );
    const shown = new Set(items.filter(({ parentId }) => parents.includes(parentId)).map(({ name }) => name));
    return calls.every(({ tool }) => shown.has(toolSpanName(tool))) ? "agrees" : "lagging";
  };
  let answer: ReadBackEvent | undefined;
  for (const backend of backends) {
    const result = await ask(backend).catch((): ReadBackResult => "failed");
    answer = {
      type: "self-check.read-back",
      of: event.seq,
      backend: backend.name,
      result,
      dql: backend.speaksDql ? result : answer?.dql,
    };
    if (result === "agrees") break;
  }
  return answer;
}
