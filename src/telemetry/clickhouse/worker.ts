import { workerData } from "node:worker_threads";
import { serveInThread } from "../engine/serve.ts";
import type { ThreadOptions } from "./options.ts";
import { Reader } from "./reader.ts";
import { Writer } from "./writer.ts";

const options: ThreadOptions = workerData;
const [reader, writer] = [new Reader(options), new Writer(options)];

await serveInThread(async () => ({
  id: options.id,
  gather: () => writer.gather(),
  advanceTo: async (now) => void (await Promise.all([reader.advanceTo(now), writer.advanceTo(now)])),
  ingest: (payloads) => writer.ingest(payloads),
  call: (method, args) => reader.call(method, args),
  close: async () => void (await Promise.all([reader.close(), writer.close()])),
}));
