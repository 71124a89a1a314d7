import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Failure, Job, Reply } from "./protocol.ts";

/** Room for the records of a usual payload, which are garbage once it is read. */
const YOUNG_MB = 24;

interface Waiter {
  resolve(value: unknown): void;
  reject(error: Refusal): void;
}

/** One life of the worker thread. Jobs that it leaves unanswered are refused once it has let go of the file. */
export class StoreThread {
  alive = true;
  readonly #worker: Worker;
  readonly #waiters = new Map<number, Waiter>();
  #lastId = 0;

  /** `script` is the path of the worker under `src/telemetry`, as it is built. */
  constructor(script: string, options: object) {
    const file = createRequire(import.meta.url).resolve(`#dist/src/telemetry/${script}`);
    this.#worker = new Worker(file, {
      workerData: options,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MB },
    });
    let failure = new Refusal("busy", "The telemetry store stopped.");
    this.#worker.on("message", (message: Reply[] | Failure) => {
      if (Array.isArray(message)) for (const reply of message) this.#settle(reply);
      else failure = new Refusal(message.refusal, message.message);
    });
    this.#worker.on("error", (error) => {
      failure = new Refusal("busy", `The telemetry store failed: ${messageOf(error)}`);
    });
    this.#worker.on("exit", () => {
      this.alive = false;
      for (const { reject } of this.#waiters.values()) reject(failure);
    });
  }

  send(job: Job, now: number, transfer: ArrayBuffer[] = []): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      this.#worker.postMessage({ ...job, id, now }, transfer);
      this.#waiters.set(id, { resolve, reject });
      this.#worker.ref();
    });
  }

  /** Resolves when the jobs sent so far are done and the thread has ended. */
  async close(): Promise<void> {
    // The only answer to this job is the refusal that follows the exit.
    if (this.alive) await this.send({ kind: "close" }, 0).catch(() => {});
  }

  #settle(reply: Reply): void {
    const waiter = this.#waiters.get(reply.id);
    this.#waiters.delete(reply.id);
    if (this.#waiters.size === 0) this.#worker.unref();
    if ("refusal" in reply) waiter?.reject(new Refusal(reply.refusal, reply.message));
    else waiter?.resolve(reply.value);
  }
}
