import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { type History, simulate } from "./simulation.ts";

const SELF = fileURLToPath(import.meta.url);
const idle: ChildProcess[] = [];

/** A history stands in for `fetch`, so those that run side by side each need a process. */
export async function simulateApart(seed: number): Promise<History> {
  const child = idle.pop() ?? fork(SELF, { serialization: "advanced" });
  const gone = new AbortController();
  const abort = () => gone.abort();
  child.once("exit", abort).send(seed);
  const [history] = await once(child, "message", gone);
  idle.push(child.off("exit", abort));
  return history;
}

export function dismissAll(): void {
  for (const child of idle.splice(0)) child.disconnect();
}

if (process.argv[1] === SELF) process.on("message", async (seed: number) => process.send?.(await simulate(seed)));
