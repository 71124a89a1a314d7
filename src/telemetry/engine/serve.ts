import { setImmediate } from "node:timers/promises";
import { type MessagePort, parentPort } from "node:worker_threads";
import { messageOf, Refusal } from "../../core/errors.ts";
import { decodePayload } from "../otlp/decode.ts";
import type { Batch, Rejected } from "../records.ts";
import type { Payload } from "../store.ts";
import type { Calls, Failure, Reply, Request } from "./protocol.ts";

/** A store as its worker thread runs it: one job at a time, each after a call of `advanceTo`. */
export interface ThreadEngine {
  readonly id: string;
  /** Holds back the next commit, so that more payloads join it. */
  gather?(): Promise<void>;
  advanceTo(now: number): Promise<void>;
  ingest(payloads: readonly Payload[]): Promise<(Rejected | Refusal)[]>;
  call(method: keyof Calls, args: readonly unknown[]): Promise<unknown>;
  close(): void | Promise<void>;
}

/** Payloads of up to this size in all share one commit. */
const GROUP_BYTES = 8 * 2 ** 20;

async function serve(port: MessagePort, open: () => Promise<ThreadEngine>): Promise<void> {
  const queue: Request[] = [];
  let wake = (): void => {};
  port.on("message", (request: Request) => {
    queue.push(request);
    wake();
  });
  const engine = await open();
  try {
    while (queue[0]?.kind !== "close") {
      if (queue.length > 0) port.postMessage(await runNext(engine, queue));
      else await new Promise<void>((resolve) => (wake = resolve));
      // Lets the messages that came meanwhile join the queue, and so the next commit.
      await setImmediate();
    }
  } finally {
    await engine.close();
  }
}

async function runNext(engine: ThreadEngine, queue: Request[]): Promise<Reply[]> {
  if (queue[0]?.kind === "ingest") await engine.gather?.();
  const group = takeIngests(queue);
  const last = group.at(-1) ?? queue.shift();
  if (!last) return [];
  await engine.advanceTo(last.now);
  if (last.kind === "call") return [replyOf(last.id, await engine.call(last.method, last.args))];
  if (last.kind !== "ingest") return [replyOf(last.id, engine.id)];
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

/**
 * Answers the jobs that this thread is sent. After a fault, what is in memory may be ahead of what is stored, so the
 * thread ends and a new one starts from the store.
 */
export async function serveInThread(open: () => Promise<ThreadEngine>): Promise<void> {
  const port = parentPort;
  if (!port) return;
  await serve(port, open).catch((error: unknown) => {
    const failure: Failure =
      error instanceof Refusal
        ? { refusal: error.kind, message: error.message }
        : { refusal: "busy", message: `The telemetry store failed: ${messageOf(error)}` };
    port.postMessage(failure);
  });
  port.close();
}

export function decodeOrRefuse(payload: Payload): Batch | Refusal {
  try {
    return decodePayload(payload);
  } catch (error) {
    return error instanceof Refusal ? error : new Refusal("invalid", `Cannot decode the payload: ${messageOf(error)}`);
  }
}
