import { setImmediate } from "node:timers/promises";

/** About a millisecond of light work. */
const TURN = 1000;

/** Visits each item, and gives other work a turn now and then, since the guard answers on this thread. */
export async function eachInTurns<Item>(
  items: Iterable<Item>,
  visit: (item: Item) => void,
  turn = TURN,
): Promise<void> {
  let visited = 0;
  for (const item of items) {
    visit(item);
    if (++visited % turn === 0) await setImmediate();
  }
}
