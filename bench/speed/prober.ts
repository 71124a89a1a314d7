import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { SECOND } from "../../src/core/time.ts";
import { millisecondsOf } from "./case.ts";
import { askGuard, refund } from "./guard.ts";
import { Program } from "./program.ts";

/** Times calls to the guard from a thread of its own, so that the making of telemetry delays none of them. */

const CALLS_PER_SECOND = 200;

const program = new Program(workerData.port, workerData.folder);
let serial = 0;

// Each call starts on time, whether or not the last has been answered, so a stall counts for every call that meets it.
parentPort?.on("message", async (seconds: number) => {
  const times: Promise<number>[] = [];
  for (const start = performance.now(); times.length < seconds * CALLS_PER_SECOND; ) {
    await sleep(Math.max(0, start + (times.length * SECOND) / CALLS_PER_SECOND - performance.now()));
    times.push(millisecondsOf(() => askGuard(program, refund(serial++))));
  }
  parentPort?.postMessage(await Promise.all(times));
});
