import { workerData } from "node:worker_threads";
import { serveInThread } from "../engine/serve.ts";
import { Engine } from "./engine.ts";

await serveInThread(() => Engine.open(workerData));
