import { workerData } from "node:worker_threads";
import { MIB } from "../../core/bytes.ts";
import { serveInThread } from "../engine/serve.ts";
import type { ThreadOptions } from "./options.ts";
import { Reader } from "./reader.ts";
import { Writer } from "./writer.ts";

const options: ThreadOptions = workerData;
const [reader, writer] = [new Reader(options), new Writer(options)];

await serveInThread(async () => ({
  id: options.id,
  // An insert has a high fixed cost, so a backlog goes in few.
  groupBytes: 16 * MIB,
  gather: () => writer.gather(),
  advanceTo: async (now) => void (await Promise.all([reader.advanceTo(now), writer.advanceTo(now)])),
  ingest: (payloads) => writer.ingest(payloads),
  call: (method, args) => reader.call(method, args),
  close: async () => void (await Promise.all([reader.close(), writer.close()])),
}));
