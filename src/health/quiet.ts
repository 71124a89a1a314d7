import { formatDuration } from "../core/format.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Trouble } from "./alarms.ts";

/** A source must have sent for this many times `quietAfter` before it is missed, so a trial or a batch job is not. */
const STEADY_FOR = 3;

export interface Listening {
  readonly now: number;
  readonly quietAfterMs: number;
  /** Since when a silence could have been noticed: the start of this process, or the end of maintenance. */
  readonly since: number;
}

export function sourceTrouble(name: string, text: string, isOverdue: boolean): Trouble {
  return { key: `source ${name}`, kind: "source", title: `Nightdesk is getting nothing from ${name}`, text, isOverdue };
}

/** Notes that a source was heard, or says that it is missed. What any replica has heard counts. */
export async function listenFor(
  db: StateDatabase,
  { name, isHeard }: { readonly name: string; readonly isHeard: boolean },
  { now, quietAfterMs, since }: Listening,
): Promise<Trouble | undefined> {
  const [firstName, lastName] = [`steady since: ${name}`, `last heard: ${name}`];
  const [first, last] = [await cursorOf(db, firstName), await cursorOf(db, lastName)];
  const isQuiet = now - last >= quietAfterMs;
  if (isHeard) {
    if (isQuiet) await setCursor(db, firstName, now);
    await setCursor(db, lastName, now);
    return undefined;
  }
  if (!isQuiet || last - first < STEADY_FOR * quietAfterMs) return undefined;
  const text = `No data has come for ${formatDuration(now - last)}, so trouble in what it reports on would go unseen.`;
  return sourceTrouble(name, text, now - since >= quietAfterMs);
}
