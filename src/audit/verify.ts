import { setImmediate } from "node:timers/promises";
import { digestWith, type EventRow, type Head } from "../state/chain.ts";
import type { StateDatabase } from "../state/database.ts";
import { toEntry } from "../state/journal.ts";
import { ChainCheck, type Link, type Verdict } from "./check.ts";
import type { Seal } from "./events.ts";
import { ChainReader } from "./reader.ts";
import { checkSeal } from "./seals.ts";

function linkIn(row: EventRow): Link {
  return { ...row, found: digestWith(row.salt, row.data) };
}

/** Checks the stored chain, that it passes through the earlier heads, and the rulings under its seals. */
export async function verifyStore(
  db: StateDatabase,
  heads: readonly Head[] = [],
  stop?: AbortSignal,
): Promise<Verdict> {
  const [check, reader] = [new ChainCheck(heads), new ChainReader()];
  const rulings = { checked: 0, expired: 0 };
  for (; ; await setImmediate()) {
    const { rows, erasures, isLast } = await reader.next(db);
    for (const erasure of erasures) check.expect(linkIn(erasure), erasure.data);
    for (const row of rows) {
      stop?.throwIfAborted();
      if (!check.add(linkIn(row)) || row.type !== "rulings.sealed") continue;
      const seal = toEntry<Seal>(row);
      const state = await checkSeal(db, seal);
      rulings[state === "expired" ? "expired" : "checked"] += seal.count;
      if (typeof state === "object") check.fault(row.position, state.problem);
    }
    if (isLast) return { ...check.finish(), rulings };
  }
}
