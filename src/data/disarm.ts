import { deleteToken, listTokens } from "../access/tokens.ts";
import { recordHold } from "../agents/guard/holds.ts";
import { Book } from "../agents/ledger/book.ts";
import { getApproval } from "../approvals/store.ts";
import type { Instant } from "../core/time.ts";
import type { IncidentEvent } from "../incidents/events.ts";
import type { Incident } from "../incidents/incident.ts";
import { escalate, withdraw } from "../incidents/moves.ts";
import { unfinishedAttempt } from "../incidents/status.ts";
import { openIncidents, record } from "../incidents/store.ts";
import { setFreeze } from "../policy/freeze.ts";
import type { StateDatabase } from "../state/database.ts";
import { appendNext, type Stamp } from "../state/journal.ts";
import { DATA, type DataEvent } from "./events.ts";

export interface Disarmed {
  /** Those with a fix that was proposed or under way. */
  readonly incidents: readonly string[];
  readonly heldCalls: number;
  readonly revokedTokens: readonly string[];
}

const IN_DOUBT = "The state was restored from a backup, so this may have run since.";

/**
 * A restored state knows nothing of what followed the backup. So whatever it could still act on is given up, and
 * whatever may have been revoked is revoked. Undos are stopped where they are sent, by `lastRestoreAt`.
 */
export async function disarm(
  db: StateDatabase,
  takenAt: Instant,
  keptTokens: boolean,
  stamp: Stamp,
): Promise<Disarmed> {
  await appendNext<DataEvent>(db, DATA, { type: "backup.restored", takenAt, keptTokens }, stamp);
  await setFreeze(db, { on: true, reason: `Restored from the backup of ${takenAt}` }, stamp);

  const incidents = [];
  for (const incident of await openIncidents(db)) {
    const events = givingUp(incident);
    if (events.length === 0) continue;
    await record(db, incident, [...events, escalate(`${IN_DOUBT} Look at the target, then redirect or close.`)], stamp);
    incidents.push(incident.id);
  }

  await db.deleteFrom("credentials").execute();
  const revokedTokens = keptTokens ? [] : (await listTokens(db)).map(({ name }) => name);
  for (const name of revokedTokens) await deleteToken(db, name, stamp);
  return { incidents, heldCalls: await blockHeldCalls(db, stamp), revokedTokens };
}

function givingUp(incident: Incident): IncidentEvent[] {
  const attempt = unfinishedAttempt(incident);
  if (!attempt) return withdraw(incident, IN_DOUBT);
  return [{ type: "action.finished", approvalId: attempt.approvalId, outcome: { kind: "unknown", detail: IN_DOUBT } }];
}

async function blockHeldCalls(db: StateDatabase, stamp: Stamp): Promise<number> {
  const held = db.selectFrom("ledger").select("id").where("due", "is not", null).where("outcome", "=", "held");
  const ids = (await held.execute()).map(({ id }) => id);
  const book = new Book(db);
  await book.load(ids);
  for (const entry of ids.map((id) => book.get(id))) {
    if (!entry?.guard?.approvalId) continue;
    const { approvalId } = entry.guard;
    if ((await getApproval(db, approvalId)).status === "pending") {
      await recordHold(
        db,
        entry.id,
        { type: "approval.settled", approvalId, status: "withdrawn", note: IN_DOUBT },
        stamp,
      );
    }
    book.put({ ...entry, outcome: "blocked", guard: { ...entry.guard, lapse: IN_DOUBT } });
  }
  await book.save();
  return ids.length;
}
