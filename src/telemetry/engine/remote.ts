import { messageOf, Refusal } from "../../core/errors.ts";
import type { Clock } from "../../core/time.ts";
import type { Reading } from "../../sources/source.ts";
import type { Rejected } from "../records.ts";
import type { Payload } from "../store.ts";
import { type PackedSeries, unpackSeries } from "./packed-series.ts";
import type { Calls, Job } from "./protocol.ts";
import type { Reads } from "./reads.ts";
import { StoreThread } from "./thread.ts";

interface RemoteOptions {
  readonly clock: Clock;
  /** Whether a thread that has failed is replaced. */
  readonly restarts: boolean;
}

/** An engine in a worker thread, as the main thread sees it. */
export class RemoteEngine {
  readonly #start: () => StoreThread;
  readonly #options: RemoteOptions;
  #thread: StoreThread;
  #closing: Promise<void> | undefined;

  constructor(script: string, workerData: object, options: RemoteOptions) {
    this.#start = () => new StoreThread(script, workerData);
    this.#options = options;
    this.#thread = this.#start();
  }

  /** Resolves to the id of the store. */
  async ready(): Promise<string> {
    return (await this.#send({ kind: "ready" })) as string;
  }

  async ingest(payload: Payload): Promise<Rejected> {
    const body = ownedBytes(payload.body);
    return (await this.#send({ kind: "ingest", payload: { ...payload, body } }, [body.buffer])) as Rejected;
  }

  method<Method extends keyof Calls>(method: Method): Calls[Method] {
    return ((...args: unknown[]) => this.#send({ kind: "call", method, args })) as Calls[Method];
  }

  reads(): Reads {
    return {
      subjects: this.method("subjects"),
      series: async (query) =>
        unpackSeries((await this.#send({ kind: "call", method: "series", args: [query] })) as Reading<PackedSeries>),
      edges: this.method("edges"),
      spans: this.method("spans"),
      logs: this.method("logs"),
      changes: this.method("changes"),
      extent: this.method("extent"),
    };
  }

  close(): Promise<void> {
    this.#closing ??= this.#thread.close();
    return this.#closing;
  }

  async #send(job: Job, transfer?: ArrayBuffer[]): Promise<unknown> {
    const { clock, restarts } = this.#options;
    if (this.#closing) throw new Refusal("busy", "The telemetry store is closed.");
    if (!this.#thread.alive) {
      if (!restarts) throw new Refusal("busy", "The telemetry store has failed.");
      this.#thread = this.#start();
      await this.#thread.send({ kind: "ready" }, clock()).catch((error: unknown) => {
        throw new Refusal("busy", messageOf(error));
      });
    }
    return this.#thread.send(job, clock(), transfer);
  }
}

/** Bytes that can be handed to another thread. A view into a larger buffer, as small `Buffer`s are, is copied. */
function ownedBytes(body: Uint8Array): Uint8Array<ArrayBuffer> {
  const { buffer } = body;
  const isWhole = buffer instanceof ArrayBuffer && body.length > 0 && body.length === buffer.byteLength;
  return isWhole ? new Uint8Array(buffer) : new Uint8Array(body);
}
