import { workerData } from "node:worker_threads";
import { messageOf, Refusal } from "../../core/errors.ts";
import { serveInThread, type ThreadEngine } from "../engine/serve.ts";
import type { Erasure } from "../store.ts";
import { Engine, type EngineOptions, fileOf } from "./engine.ts";
import { rewriteFile } from "./erase.ts";

/** After an erasure the file is written anew, and a new engine reads it, so that memory holds nothing of it either. */
async function openEngine(options: EngineOptions): Promise<ThreadEngine> {
  let engine: Engine | undefined = await Engine.open(options);
  const { id } = engine;
  const open = async (): Promise<Engine> => (engine ??= await Engine.open(options));
  const close = async (): Promise<void> => {
    const closing = engine;
    engine = undefined;
    await closing?.close();
  };
  return {
    id,
    advanceTo: async (now) => (await open()).advanceTo(now),
    ingest: async (payloads) => (await open()).ingest(payloads),
    async call(method, args) {
      const answer = await (await open()).call(method, args);
      const file = fileOf(options);
      if (method !== "erase" || (args[0] as Erasure).dryRun || answer instanceof Refusal || !file) return answer;
      await close();
      const failure = await rewriteFile(file).catch(
        (error) => new Refusal("busy", `Cannot write ${file.path} anew, so erase again: ${messageOf(error)}`),
      );
      // At once, since its lock is what keeps a second server out.
      await open();
      return failure ?? answer;
    },
    close,
  };
}

await serveInThread(() => openEngine(workerData));
