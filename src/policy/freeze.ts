import type { StateDatabase } from "../state/database.ts";
import { append, lastIn, type Stamp } from "../state/journal.ts";

export interface FreezeEvent {
  readonly type: "freeze.set";
  readonly on: boolean;
  readonly reason?: string;
}

/** While it is on, no fix and no undo is approved or sent. Agents are still guarded and paused. */
export type Freeze = Omit<FreezeEvent, "type"> & Partial<Stamp>;

const STREAM = "freeze";

export async function freezeOf(db: StateDatabase): Promise<Freeze> {
  const { on = false, reason, at, actor } = (await lastIn<FreezeEvent>(db, STREAM)) ?? {};
  return { on, reason, at, actor };
}

export async function setFreeze(
  db: StateDatabase,
  { on, reason }: Omit<FreezeEvent, "type">,
  stamp: Stamp,
): Promise<Freeze> {
  const last = await lastIn<FreezeEvent>(db, STREAM);
  if ((last?.on ?? false) !== on || (on && reason !== undefined && reason !== last?.reason))
    await append<FreezeEvent>(db, STREAM, last?.seq ?? 0, [{ type: "freeze.set", on, reason }], stamp);
  return freezeOf(db);
}

export function describeFreeze({ on, reason, actor }: Freeze): string {
  return `${actor} ${on ? "froze all actions" : "lifted the freeze"}${reason ? `: "${reason}"` : ""}.`;
}
