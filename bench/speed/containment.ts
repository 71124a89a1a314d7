import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../src/core/time.ts";
import { type Case, type Figure, millisecondsOf } from "./case.ts";
import { askGuard, refund } from "./guard.ts";
import { inParallel, nightdesk, type Program, running } from "./program.ts";

const WATCHED_SECONDS = 10;
const limited = nightdesk({
  agents: [{ name: "refunds", tools: { issue_refund: { limits: { arguments: { amount: { max: 100 } } } } } }],
});

async function untilOpen(program: Program): Promise<void> {
  for (let waits = 0; waits < 60; waits++) {
    if (JSON.parse(await program.send("/api/v1/incidents")).items.length > 0) return;
    await sleep(SECOND);
  }
  throw new Error("No incident was opened.");
}

async function measure(program: Program, calls: number): Promise<Figure[]> {
  await inParallel(calls, 64, async (serial) => {
    const { decision } = await askGuard(program, { ...refund(serial), amount: 900 });
    if (decision !== "deny") throw new Error("A call past the limit was not denied.");
  });
  await untilOpen(program);
  await sleep(5 * SECOND);
  let longest = 0;
  const seconds = await program.cpuSecondsOf(async () => {
    for (const end = Date.now() + WATCHED_SECONDS * SECOND; Date.now() < end; await sleep(50))
      longest = Math.max(longest, await millisecondsOf(() => program.send("/health/live")));
  });
  return [
    { label: `${calls} suspect calls, longest wait`, value: longest, unit: "ms" },
    { label: `${calls} suspect calls, server's CPU`, value: (1000 * seconds) / WATCHED_SECONDS, unit: "ms a second" },
  ];
}

/** How long an open incident about an agent keeps the guard's thread from other requests. */
export const guardDuringContainment: Case = {
  measure: async () => [
    ...(await running(limited, (program) => measure(program, 1000))),
    ...(await running(limited, (program) => measure(program, 10_000))),
  ],
};
