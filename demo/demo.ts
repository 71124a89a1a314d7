import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../src/cli/client.ts";
import { randomId } from "../src/core/digest.ts";
import { Refusal } from "../src/core/errors.ts";
import { formatDuration } from "../src/core/format.ts";
import { MINUTE, SECOND } from "../src/core/time.ts";
import type { DrillView, SignInLink, SubjectView } from "../src/server/views.ts";
import { DELTA_METRICS, launchStandIn } from "./dynatrace/launch.ts";
import { Processes } from "./processes.ts";
import { CONFIG_FILE, startServer } from "./server.ts";
import { launchShop } from "./shop/launch.ts";
import { AGENTS, SERVICES } from "./shop/protocol.ts";

const POLL_MS = SECOND / 2;
const PATIENCE_MS = 4 * MINUTE;

export interface DemoOptions {
  readonly port?: number;
  /** Whether the agents act without asking the guard. */
  readonly observed?: boolean;
  /** Whether the shop reports to a stand-in for Dynatrace, which Nightdesk then reads over MCP. */
  readonly standIn?: boolean;
  /** Ends the demo early. */
  readonly signal: AbortSignal;
}

/** A running Nightdesk with the shop reporting to it, seen only through the API. */
export class Demo {
  /** Signed in as "the demo", so that what it does is not put down to the person. */
  readonly api: Client;
  readonly configFile: string;
  readonly #signal: AbortSignal;

  constructor(api: Client, configFile: string, signal: AbortSignal) {
    this.configFile = configFile;
    this.api = api;
    this.#signal = signal;
  }

  /** Throws once the demo has been told to end. */
  pause(ms = POLL_MS): Promise<void> {
    return sleep(ms, undefined, { signal: this.#signal });
  }

  /** Polls until `read` has an answer. `what` completes "waiting for". */
  async until<Found>(what: string, read: () => Promise<Found | undefined | false>): Promise<Found> {
    for (let waited = 0; waited < PATIENCE_MS; waited += POLL_MS) {
      const found = await read();
      if (found) return found;
      await this.pause();
    }
    throw new Refusal("busy", `The demo gave up waiting for ${what} after ${formatDuration(PATIENCE_MS)}.`);
  }

  async learned(): Promise<void> {
    await this.until("a baseline", async () => {
      const subjects = await this.api.all<SubjectView>("/subjects");
      return [...SERVICES, ...AGENTS].every((service) =>
        subjects.some(({ name, health }) => name === service && health !== "learning"),
      );
    });
  }

  drills(): Promise<DrillView[]> {
    return this.api.all("/drills");
  }

  async runDrill(name: string): Promise<DrillView> {
    await this.api.post(`/drills/${name}`);
    return (await this.drills()).find((drill) => drill.name === name) as DrillView;
  }
}

/** Starts everything, plays `script`, and leaves nothing behind, however it ends. */
export async function withDemo(
  { port, observed, standIn, signal }: DemoOptions,
  script: (demo: Demo) => Promise<void>,
): Promise<void> {
  const crash = new AbortController();
  const ended = AbortSignal.any([signal, crash.signal]);
  const processes = new Processes((error) => crash.abort(error));
  const dataDir = join(tmpdir(), randomId("nightdesk-demo"));

  async function play(): Promise<void> {
    const [shop, tenant] = await Promise.all([
      launchShop(processes, standIn ? DELTA_METRICS : undefined),
      standIn ? launchStandIn(processes) : undefined,
    ]);
    const configFile = tenant ? await configWith(tenant.settings, dataDir) : CONFIG_FILE;
    const { url, token, ingestToken } = await startServer(processes, {
      port,
      dataDir,
      configFile,
      env: { ...shop.env, ...tenant?.env },
    });
    const api = await signInAs(new Client(url, token), "the demo");
    const guard = observed ? undefined : { url, tokens: await agentTokens(api) };
    await shop.open(tenant?.collector ?? { url, token: ingestToken }, guard);
    await script(new Demo(api, configFile, ended));
  }

  try {
    await new Promise((resolve, reject) => {
      ended.addEventListener("abort", () => (signal.aborted ? resolve(undefined) : reject(crash.signal.reason)));
      play().then(resolve, reject);
    });
  } finally {
    await processes.stop();
    await rm(dataDir, { recursive: true, force: true });
  }
}

async function configWith(settings: string, folder: string): Promise<string> {
  const file = join(folder, "nightdesk.yaml");
  await mkdir(folder, { mode: 0o700 });
  await writeFile(file, (await readFile(CONFIG_FILE, "utf8")) + settings);
  return file;
}

async function agentTokens(api: Client): Promise<Record<string, string>> {
  const tokens: Record<string, string> = {};
  for (const name of AGENTS) {
    const grant = { name, role: "agent", agent: { name, environment: "demo" } };
    tokens[name] = (await api.post<{ secret: string }>("/tokens", grant)).secret;
  }
  return tokens;
}

export async function signInLink(api: Client, name: string): Promise<string> {
  return (await api.post<SignInLink>("/sign-in-links", { name, role: "administrator" })).url;
}

export async function signInAs(api: Client, name: string): Promise<Client> {
  const code = new URLSearchParams(new URL(await signInLink(api, name)).hash.slice(1)).get("code");
  const { token } = await api.post<{ token: string }>("/sessions", { code });
  return new Client(api.url, token);
}
