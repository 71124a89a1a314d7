import { expect, test } from "vitest";
import { Queue } from "./queue.ts";

test("senders take turns, each in its own order, and answers are complete only up to the oldest that waits", () => {
  const queue = new Queue();
  for (const [id, lane] of [7, 7, 7, 7, 8, 9, 8].entries()) {
    queue.add({ kind: "ingest", id, now: 100 + id, payload: { lane } });
  }
  const take = (count) => Array.from({ length: count }, () => queue.nextPayload()?.id);
  expect(take(3)).toEqual([0, 4, 5]);
  expect([queue.payloads, queue.storedThrough()]).toEqual([4, 101]);
  expect(take(5)).toEqual([1, 6, 2, 3, undefined]);
  expect([queue.payloads, queue.storedThrough()]).toEqual([0, Infinity]);
});
