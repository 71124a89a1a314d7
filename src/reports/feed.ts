import { describeAccess } from "../access/events.ts";
import { describeDrill } from "../actions/drill-runs.ts";
import { holdNarrator } from "../agents/guard/holds.ts";
import { describeSwitch } from "../agents/state.ts";
import { describeEndorsement } from "../approvals/endorsements.ts";
import { describeAuditEvent } from "../audit/events.ts";
import { describeDataEvent } from "../data/events.ts";
import { describeAlarm } from "../health/alarm.ts";
import type { Recorded } from "../incidents/events.ts";
import { getIncident } from "../incidents/store.ts";
import type { OverdueEvent } from "../notify/overdue.ts";
import { describeFreeze } from "../policy/freeze.ts";
import { describeMaintenance } from "../policy/maintenance.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Entry } from "../state/journal.ts";
import { toTimelineEntry } from "./timeline.ts";

type AnyEntry = Entry<{ readonly type: string }>;

/** An event of any stream, with the sentence that people see for it. */
export type FeedEntry = AnyEntry & { readonly text: string; readonly evidence: readonly string[] };

/** Loads what the sentences of one stream refer to. */
type Narrator = (db: StateDatabase, stream: string) => Promise<(event: AnyEntry) => FeedEntry>;

/** For a stream whose events say all that there is to say. */
function plainly<Event>(describe: (event: Event) => string): Narrator {
  return async () => (event) => ({ ...event, text: describe(event as Event), evidence: [] });
}

/** By the first word of a stream's name. */
const NARRATORS: Readonly<Record<string, Narrator>> = {
  agent: plainly(describeSwitch),
  guard: plainly(describeSwitch),
  alarm: plainly(describeAlarm),
  freeze: plainly(describeFreeze),
  maintenance: plainly(describeMaintenance),
  drill: plainly(describeDrill),
  tokens: plainly(describeAccess),
  configuration: plainly(describeAuditEvent),
  data: plainly(describeDataEvent),
  seals: plainly(describeAuditEvent),
  expiries: plainly(describeAuditEvent),
  rewrites: plainly(describeAuditEvent),
  exports: plainly(describeAuditEvent),
  endorsed: plainly(describeEndorsement),
  overdue: plainly<OverdueEvent>(({ text }) => text),
  call: async (db, id) => plainly(await holdNarrator(db, id))(db, id),
  async inc(db, id) {
    const incident = await getIncident(db, id);
    return (event) => toTimelineEntry(event as Recorded, incident);
  },
};

export async function narrate(db: StateDatabase, events: readonly AnyEntry[]): Promise<FeedEntry[]> {
  const tellers = new Map<string, (event: AnyEntry) => FeedEntry>();
  const entries: FeedEntry[] = [];
  for (const event of events) {
    const { stream } = event;
    const tell = tellers.get(stream) ?? (await NARRATORS[/^[a-z]*/.exec(stream)?.[0] ?? ""]?.(db, stream));
    if (!tell) throw new Error(`Nothing describes the events of ${stream}.`);
    tellers.set(stream, tell);
    entries.push(tell(event));
  }
  return entries;
}
