import type { Redact } from "../core/redact.ts";
import { type Loop, repeat } from "../core/repeat.ts";
import { type Clock, SECOND, toMs } from "../core/time.ts";
import type { IncidentEvent } from "../incidents/events.ts";
import type { Incidents } from "../incidents/incidents.ts";
import { historyOf } from "../incidents/store.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import { eventsAfter, type Journal } from "../state/journal.ts";
import type { Destination } from "./destinations.ts";
import { callsFeed, type Feed, isIncidentEvent, journalFeed, usageFeed } from "./feeds.ts";
import { type Backend, readBack } from "./read-back.ts";
import { checkIn } from "./trace.ts";

export interface ObserverOptions {
  readonly journal: Journal;
  readonly incidents: Incidents;
  /** Its own store first. */
  readonly destinations: readonly [Destination, ...Destination[]];
  /** In the order that they are asked. */
  readonly backends: readonly Backend[];
  readonly redact: Redact;
  readonly clock: Clock;
  onError(error: unknown): void;
}

const FEEDS: Readonly<Record<string, Feed>> = { journal: journalFeed, calls: callsFeed, usage: usageFeed };
const EVERY_MS = 5 * SECOND;
const EVENTS_PER_ROUND = 200;

/**
 * Sends Nightdesk's own telemetry, at least once, from durable cursors. Each destination has its own loop, so one
 * that is down holds up nothing else and loses nothing.
 */
export function startObserver(options: ObserverOptions): Loop {
  const stopping = new AbortController();
  const work = [
    ...options.destinations.map((one) => () => send(one, options, stopping.signal)),
    () => crossCheck(options, stopping.signal),
  ];
  const loops = work.map((round) => repeat(round, EVERY_MS, options.onError));
  return {
    async stop() {
      stopping.abort();
      await Promise.all(loops.map((loop) => loop.stop()));
    },
  };
}

async function send(
  destination: Destination,
  { journal: { db }, redact, onError }: ObserverOptions,
  stopping: AbortSignal,
): Promise<void> {
  for (const [name, feed] of Object.entries(FEEDS)) {
    const cursor = `${destination.name} ${name}`;
    while (!stopping.aborted) {
      const batch = await feed(db, await cursorOf(db, cursor));
      if (!batch) break;
      const { encode } = await import("./encode.ts");
      for (const [signal, body] of encode(batch, redact)) {
        const refusal = await destination.send(signal, body);
        if (refusal) onError(refusal);
      }
      await setCursor(db, cursor, batch.position);
    }
  }
}

/** Reads each verdict's trace back once it has been stored, and the slowest backend has had time to take it in. */
async function crossCheck(
  { journal, incidents, destinations, backends, clock }: ObserverOptions,
  stopping: AbortSignal,
): Promise<void> {
  const { db } = journal;
  const [start, stored] = [await cursorOf(db, "read-back"), await cursorOf(db, `${destinations[0].name} journal`)];
  const arrivedThrough = clock() - Math.max(...backends.map(({ lagMs }) => lagMs));
  let position = start;
  for (const event of await eventsAfter<IncidentEvent>(db, start, EVENTS_PER_ROUND)) {
    if (stopping.aborted || event.position > stored || toMs(event.at) > arrivedThrough) break;
    position = event.position;
    const answer =
      isIncidentEvent(event) &&
      checkIn(event, []) &&
      (await readBack(event, await historyOf(db, event.stream), backends));
    if (!answer) continue;
    await journal.transact(async (transaction) => {
      await incidents.reportIn(transaction, event.stream, { kind: "observed", event: answer });
      await setCursor(transaction, "read-back", event.position);
    });
  }
  if (position !== start) await setCursor(db, "read-back", position);
}
