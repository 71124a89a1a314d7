import { expireRulings } from "../audit/seals.ts";
import type { Config } from "../config/schema.ts";
import { type Clock, toInstant } from "../core/time.ts";
import { pruneLedger } from "../incidents/ledger-retention.ts";
import type { EventRow } from "../state/chain.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import type { StateDatabase } from "../state/database.ts";
import { type Journal, lastIn } from "../state/journal.ts";
import { isHeldCall, isIncident, isInUse, rewriteEvents, rewriteStream } from "./rewrite.ts";
import { scan } from "./scan.ts";
import { Scrubber, type Selection } from "./scrub.ts";

type Aged = Pick<EventRow, "position" | "stream" | "seq" | "type" | "at">;

interface Rule {
  readonly period: "ledger" | "evidence" | "incidents";
  /** The events that it may have work for. */
  concerns(event: Aged): boolean;
  expire(db: StateDatabase, event: Aged, at: string): Promise<void>;
}

function rewriting(selection: Selection, at: string) {
  return { scrubber: new Scrubber(selection), cause: "retention", at } as const;
}

/** A stream's age is that of its last event, once it is over. Its notification threads go with it. */
function ofStream(period: Rule["period"], isOfKind: (stream: string) => boolean, quotationsOnly = false): Rule {
  return {
    period,
    concerns: ({ stream }) => isOfKind(stream),
    async expire(db, { stream, seq }, at) {
      if ((await lastIn(db, stream))?.seq !== seq || (await isInUse(db, stream))) return;
      await rewriteStream(
        db,
        stream,
        rewriting(quotationsOnly ? { quotations: true } : { ids: new Set([stream]) }, at),
      );
      await db.deleteFrom("threads").where("topic", "=", stream).execute();
    },
  };
}

/** By the name of its cursor. */
const RULES: Readonly<Record<string, Rule>> = {
  "expired holds": ofStream("ledger", isHeldCall),
  "expired evidence": ofStream("evidence", isIncident, true),
  "expired incidents": ofStream("incidents", isIncident),
  "expired pauses": {
    period: "evidence",
    concerns: ({ type }) => type === "agent.resumed",
    async expire(db, { stream, position }) {
      await db.deleteFrom("threads").where("topic", "like", `${stream}.%`).where("since", "<", position).execute();
    },
  },
  // These repeat an incident's sentences in streams of their own.
  "expired echoes": {
    period: "incidents",
    concerns: ({ type }) => ["agent.paused", "approval.overdue", "approval.endorsed"].includes(type),
    async expire(db, { stream, position }, at) {
      const rows = await db.selectFrom("events").selectAll().where("position", "=", position).execute();
      await rewriteEvents(db, rows, rewriting({ ids: new Set([stream]) }, at));
    },
  },
};

/** Removes from the state what has passed its retention. Each rule reads each event once, as it comes of age. */
export async function applyRetention(
  { journal, config, clock }: { readonly journal: Journal; readonly config: Config; readonly clock: Clock },
  stop?: AbortSignal,
): Promise<void> {
  const now = clock();
  await pruneLedger(journal.db, await expireRulings(journal, now - config.retention.ledger, now), stop);
  for (const [cursor, rule] of Object.entries(RULES)) {
    const before = toInstant(now - config.retention[rule.period]);
    const start = await cursorOf(journal.db, cursor);
    const events = journal.db.selectFrom("events").select(["position", "stream", "seq", "type", "at"]);
    let done = start;
    for await (const event of scan(events.where("position", ">", start), "position")) {
      if (stop?.aborted || event.at >= before) break;
      if (rule.concerns(event)) await journal.transact((db) => rule.expire(db, event, toInstant(now)));
      done = event.position;
    }
    if (done !== start) await journal.transact((db) => setCursor(db, cursor, done));
  }
}
