import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../src/core/time.ts";
import { toProtobuf } from "../../test/support/otlp-protobuf.ts";
import { TIME_MS } from "../../test/support/otlp-requests.ts";
import { Random } from "../outages/random.ts";
import { inParallel, type Program } from "./program.ts";
import { exportOf, SCENE_MS, type ShopSpan, shopSpans } from "./shop.ts";

/** What the SDKs put in one request by default. */
export const SDK_BATCH = 512;
const TRACES_PER_SCENE = 1000;
const SCENES = 4;

export interface SpanBatch {
  readonly body: Buffer;
  readonly spans: number;
}

/** An encoded request, with the offsets of what must differ each time that it is sent. */
interface Template extends SpanBatch {
  readonly traceIds: readonly number[];
  readonly spanIds: readonly number[];
  readonly times: readonly number[];
}

/** Finds the fields in the order of their numbers, in which they were written. */
function templateOf(service: string, spans: ShopSpan[]): Template {
  const body = toProtobuf("traces", exportOf(service, spans));
  const places = { traceIds: [] as number[], spanIds: [] as number[], times: [] as number[] };
  let at = 0;
  const find = (bytes: Buffer): number => (at = body.indexOf(bytes, at + 1));
  for (const { traceId, spanId, parentSpanId, startTimeUnixNano } of spans) {
    places.traceIds.push(find(Buffer.from(traceId, "hex")));
    for (const id of parentSpanId ? [spanId, parentSpanId] : [spanId])
      places.spanIds.push(find(Buffer.from(id, "hex")));
    find(Buffer.from(BigUint64Array.of(BigInt(startTimeUnixNano)).buffer));
    places.times.push(at, at + 9);
  }
  return { body, spans: spans.length, ...places };
}

const scenesOfSize = new Map<number, Template[][]>();

/** Each scene is a thousand whole traces, in one service's batches after another's. */
function scenesOf(batchSize: number): Template[][] {
  const random = new Random(1, "spans");
  const sceneOf = (): Template[] =>
    [...shopSpans(random, TRACES_PER_SCENE)].flatMap(([service, spans]) =>
      Array.from({ length: Math.ceil(spans.length / batchSize) }, (_, index) =>
        templateOf(service, spans.slice(index * batchSize, (index + 1) * batchSize)),
      ),
    );
  const scenes = scenesOfSize.get(batchSize) ?? Array.from({ length: SCENES }, sceneOf);
  scenesOfSize.set(batchSize, scenes);
  return scenes;
}

function scramble(view: DataView, offsets: readonly number[], mask: Buffer): void {
  for (let word = 0; word < mask.length; word += 4) {
    const bits = mask.readInt32LE(word);
    for (const at of offsets) view.setInt32(at + word, view.getInt32(at + word) ^ bits);
  }
}

/** As an exporter does, it sends again what the server is too busy for. */
async function exportTo(program: Program, body: Buffer, retries = 10): Promise<unknown> {
  return program.send("/v1/traces", body).catch(async (error: Error) => {
    if (retries === 0 || !error.message.includes("gave 503")) throw error;
    await sleep(SECOND);
    return exportTo(program, body, retries - 1);
  });
}

/**
 * An endless supply of OTLP/protobuf requests that costs the sender little: a few scenes are encoded once, and each
 * copy gets new ids and the present time.
 */
export class SpanLoad {
  /** What has been given out. */
  readonly made = { spans: 0, traceIds: [] as string[] };
  readonly #scenes: Template[][];
  readonly #clock: () => number;
  #waiting: SpanBatch[] = [];

  constructor(batchSize = SDK_BATCH, clock: () => number = Date.now) {
    this.#scenes = scenesOf(batchSize);
    this.#clock = clock;
  }

  /** Sends whole scenes, as fast as they are taken, until at least `spans` more have been sent. */
  async send(spans: number, connections: number, post: (body: Buffer) => Promise<unknown>): Promise<void> {
    const goal = this.made.spans + spans;
    await inParallel(connections, connections, async () => {
      while (this.made.spans < goal || this.#waiting.length > 0) await post(this.next().body);
    });
  }

  /** Sends at a steady rate until it is stopped and its scene is whole, and resolves when all is acknowledged. */
  async pace(program: Program, spansPerSecond: number, stop: AbortSignal): Promise<void> {
    const sent: Promise<unknown>[] = [];
    for (
      let due = performance.now();
      !stop.aborted || this.#waiting.length > 0;
      await sleep(Math.max(0, due - performance.now()))
    ) {
      const { body, spans } = this.next();
      const sending = exportTo(program, body);
      // A failure is reported by the last line.
      sending.catch(() => {});
      sent.push(sending);
      due += (SECOND * spans) / spansPerSecond;
    }
    await Promise.all(sent);
  }

  next(): SpanBatch {
    if (this.#waiting.length === 0) this.#waiting = this.#scene();
    return this.#waiting.pop() as SpanBatch;
  }

  #scene(): SpanBatch[] {
    const { made } = this;
    const [traceMask, spanMask] = [randomBytes(16), randomBytes(8)];
    const shift = BigInt(Math.round(this.#clock()) - 2 * SCENE_MS - TIME_MS) * 1_000_000n;
    const templates = this.#scenes[made.traceIds.length % SCENES] ?? [];
    return templates.map(({ spans, traceIds, spanIds, times, ...template }, index) => {
      const body = Buffer.from(template.body);
      const view = new DataView(body.buffer, body.byteOffset, body.length);
      scramble(view, traceIds, traceMask);
      scramble(view, spanIds, spanMask);
      for (const at of times) view.setBigUint64(at, view.getBigUint64(at, true) + shift, true);
      made.spans += spans;
      if (index === 0) made.traceIds.push(body.subarray(traceIds[0]).toString("hex", 0, 16));
      return { body, spans };
    });
  }
}
