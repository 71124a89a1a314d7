import { setImmediate } from "node:timers/promises";
import { type MessagePort, parentPort } from "node:worker_threads";
import { MIB } from "../../core/bytes.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import { free } from "../../core/free.ts";
import type { Reading, Series } from "../../sources/source.ts";
import { decodePayload, inflate } from "../otlp/decode.ts";
import type { Batch, Rejected } from "../records.ts";
import type { Payload } from "../store.ts";
import { packSeries } from "./packed-series.ts";
import type { Calls, Failure, Reply, Request } from "./protocol.ts";
import { type Ingest, Queue } from "./queue.ts";

/** A store as its worker thread runs it: one job at a time, each after a call of `advanceTo`. */
export interface ThreadEngine {
  readonly id: string;
  /** In place of `GROUP_BYTES`. */
  readonly groupBytes?: number;
  /** Holds back the next commit, so that more payloads join it. */
  gather?(): Promise<void>;
  advanceTo(now: number): Promise<void>;
  ingest(payloads: readonly Payload[]): Promise<(Rejected | Refusal)[]>;
  call(method: keyof Calls, args: readonly unknown[]): Promise<unknown>;
  close(): void | Promise<void>;
}

/** Payloads of up to this size in all, once decompressed, share one commit. */
const GROUP_BYTES = 4 * MIB;

class Server {
  readonly #port: MessagePort;
  readonly #queue = new Queue();
  #wake = (): void => {};

  constructor(port: MessagePort) {
    this.#port = port;
    port.on("message", (request: Request) => {
      this.#queue.add(request);
      this.#wake();
    });
  }

  /** Commits and calls alternate, so that neither starves the other. */
  async run(engine: ThreadEngine): Promise<void> {
    const queue = this.#queue;
    while (queue.payloads > 0 || queue.calls[0]?.kind !== "close") {
      if (queue.payloads + queue.calls.length === 0) await new Promise<void>((resolve) => (this.#wake = resolve));
      if (queue.payloads > 0) await this.#commit(engine);
      const call = queue.calls[0]?.kind === "close" ? undefined : queue.calls.shift();
      if (call) {
        await engine.advanceTo(Math.min(call.now, queue.storedThrough()));
        const outcome = call.kind === "call" ? await engine.call(call.method, call.args) : engine.id;
        const isSeries = call.kind === "call" && call.method === "series" && !(outcome instanceof Refusal);
        this.#port.postMessage([replyOf(call.id, isSeries ? packSeries(outcome as Reading<Series>) : outcome)]);
      }
      // Lets the messages that came meanwhile join the queue.
      await setImmediate();
    }
  }

  async #commit(engine: ThreadEngine): Promise<void> {
    const queue = this.#queue;
    await engine.gather?.();
    const replies: Reply[] = [];
    const group: Ingest[] = [];
    for (let bytes = 0; bytes < (engine.groupBytes ?? GROUP_BYTES); ) {
      const request = queue.nextPayload();
      if (!request) break;
      const plain = orRefusal(inflate, request.payload);
      if (plain instanceof Refusal) replies.push(replyOf(request.id, plain));
      else group.push({ ...request, payload: plain });
      bytes += plain instanceof Refusal ? Infinity : plain.body.length;
    }
    if (group.length > 0) {
      await engine.advanceTo(group.reduce((latest, { now }) => Math.max(latest, now), 0));
      const outcomes = await engine.ingest(group.map(({ payload }) => payload));
      for (const [index, { id }] of group.entries()) replies.push(replyOf(id, outcomes[index]));
    }
    this.#port.postMessage(replies);
    free(group.map(({ payload }) => payload.body));
  }
}

async function serve(port: MessagePort, open: () => Promise<ThreadEngine>): Promise<void> {
  const server = new Server(port);
  const engine = await open();
  try {
    await server.run(engine);
  } finally {
    await engine.close();
  }
}

function replyOf(id: number, outcome: unknown): Reply {
  return outcome instanceof Refusal ? { id, refusal: outcome.kind, message: outcome.message } : { id, value: outcome };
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
  return orRefusal(decodePayload, payload);
}

function orRefusal<Result>(read: (payload: Payload) => Result, payload: Payload): Result | Refusal {
  try {
    return read(payload);
  } catch (error) {
    return error instanceof Refusal ? error : new Refusal("invalid", `Cannot decode the payload: ${messageOf(error)}`);
  }
}
