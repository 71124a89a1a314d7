import { NIGHTDESK } from "../core/actor.ts";
import { type Page, type PageRequest, pageOfRows } from "../core/page.ts";
import type { Redact } from "../core/redact.ts";
import type { StateDatabase } from "../state/database.ts";
import { toEntry } from "../state/journal.ts";
import { type FeedEntry, narrate } from "./feed.ts";

export type AuditEntry = Pick<FeedEntry, "position" | "at" | "actor" | "stream" | "type" | "text">;

export interface AuditQuery extends PageRequest {
  readonly actor?: string;
  /** Also Nightdesk's routine work, such as each step of an investigation. */
  readonly all?: boolean;
}

/** What Nightdesk does to the world, or decides by policy. */
const DEEDS = [
  "approval.settled",
  "autonomy.withheld",
  "autonomy.shadowed",
  "action.started",
  "action.finished",
  "undo.authorised",
  "undo.started",
  "undo.finished",
  "agent.paused",
  "configuration.changed",
  "token.replaced",
];

/** Who did what, newest first. */
export async function listAudit(
  db: StateDatabase,
  { actor, all, cursor, limit }: AuditQuery,
  redact: Redact,
): Promise<Page<AuditEntry>> {
  let query = db.selectFrom("events").selectAll();
  if (actor !== undefined) query = query.where("actor", "=", actor);
  if (!all) query = query.where((where) => where.or([where("actor", "!=", NIGHTDESK), where("type", "in", DEEDS)]));
  if (cursor !== undefined) query = query.where("position", "<", cursor);
  const rows = await query
    .orderBy("position", "desc")
    .limit(limit + 1)
    .execute();
  const page = pageOfRows(rows, limit, toEntry<{ type: string }>);
  const items = (await narrate(db, page.items)).map(({ position, at, actor, stream, type, text }) => ({
    position,
    at,
    actor,
    stream,
    type,
    text: redact(text),
  }));
  return { ...page, items };
}
