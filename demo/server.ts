import { randomBytes } from "node:crypto";
import { createServer } from "node:net";
import { fileURLToPath } from "node:url";
import type { Processes } from "./processes.ts";

export const USUAL_PORT = 4318;
const ANY_PORT = 0;

/** This file runs from dist/demo, and the configuration ships as it is written. */
export const CONFIG_FILE = fileURLToPath(new URL("../../demo/nightdesk.yaml", import.meta.url));

export interface Server {
  readonly url: string;
  readonly token: string;
  readonly ingestToken: string;
}

export interface ServerOptions {
  readonly port?: number;
  readonly dataDir: string;
  readonly configFile: string;
  /** What the configuration reads. */
  readonly env: Readonly<Record<string, string>>;
}

/** Starts the real `nightdesk serve`, with tokens that last for this run. */
export async function startServer(
  processes: Processes,
  { port, dataDir, configFile, env }: ServerOptions,
): Promise<Server> {
  const token = randomBytes(24).toString("hex");
  const ingestToken = randomBytes(24).toString("hex");
  const serveOn = async (chosen: number): Promise<Server> => {
    const { url } = await processes.start({
      name: "Nightdesk server",
      file: "demo/serve.js",
      args: ["serve", "--port", String(chosen), "--data-dir", dataDir, "--config", configFile],
      env: { ...env, DEMO_DATA_DIR: dataDir, NIGHTDESK_TOKEN: token, NIGHTDESK_INGEST_TOKEN: ingestToken },
    });
    return { url, token, ingestToken };
  };
  if (port !== undefined) return serveOn(port);
  if (!(await isFree(USUAL_PORT))) return serveOn(ANY_PORT);
  return serveOn(USUAL_PORT).catch(async (error: unknown) => {
    if (await isFree(USUAL_PORT)) throw error;
    return serveOn(ANY_PORT); // Another program took the port while the server was starting.
  });
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().on("error", () => resolve(false));
    probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
  });
}
