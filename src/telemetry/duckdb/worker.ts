import { setImmediate } from "node:timers/promises";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf, Refusal } from "../../core/errors.ts";
import { Engine } from "./engine.ts";
import type { EngineOptions, Failure, Reply, Request } from "./protocol.ts";

/** Payloads of up to this size in all share one commit. */
const GROUP_BYTES = 8 * 2 ** 20;

async function serve(port: MessagePort, options: EngineOptions): Promise<void> {
  const queue: Request[] = [];
  let wake = (): void => {};
  port.on("message", (request: Request) => {
    queue.push(request);
    wake();
  });
  const engine = await Engine.open(options);
  try {
    while (queue[0]?.kind !== "close") {
      if (queue.length > 0) port.postMessage(await runNext(engine, queue));
      else await new Promise<void>((resolve) => (wake = resolve));
      // Lets the messages that came meanwhile join the queue, and so the next commit.
      await setImmediate();
    }
  } finally {
    engine.close();
  }
}

async function runNext(engine: Engine, queue: Request[]): Promise<Reply[]> {
  const group = takeIngests(queue);
  const last = group.at(-1) ?? queue.shift();
  if (!last) return [];
  await engine.advanceTo(last.now);
  if (last.kind === "call") return [replyOf(last.id, await engine.call(last.method, last.args))];
  if (last.kind !== "ingest") return [replyOf(last.id, undefined)];
  const outcomes = await engine.ingest(group.map(({ payload }) => payload));
  return group.map(({ id }, index) => replyOf(id, outcomes[index]));
}

function replyOf(id: number, outcome: unknown): Reply {
  return outcome instanceof Refusal ? { id, refusal: outcome.kind, message: outcome.message } : { id, value: outcome };
}

function takeIngests(queue: Request[]): Extract<Request, { kind: "ingest" }>[] {
  const group: Extract<Request, { kind: "ingest" }>[] = [];
  let bytes = 0;
  for (const request of queue) {
    if (request.kind !== "ingest" || bytes >= GROUP_BYTES) break;
    // Telemetry compresses about tenfold.
    bytes += request.payload.body.length * (request.payload.gzip ? 10 : 1);
    group.push(request);
  }
  queue.splice(0, group.length);
  return group;
}

// After a fault, what is in memory may be ahead of what is on disk. So the thread ends, and a new one reads the file.
if (parentPort) {
  const port = parentPort;
  await serve(port, workerData).catch((error: unknown) => {
    const failure: Failure =
      error instanceof Refusal
        ? { refusal: error.kind, message: error.message }
        : { refusal: "busy", message: `The telemetry store failed: ${messageOf(error)}` };
    port.postMessage(failure);
  });
  port.close();
}
