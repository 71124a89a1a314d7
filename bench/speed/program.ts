import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Pool } from "undici";

export const CLI = fileURLToPath(new URL("../../src/cli/main.js", import.meta.url));
export const TOKEN = "benchmark-token-of-no-value";
const TICKS_PER_SECOND = 100;
const BLOCK_BYTES = 512;

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** The path that answers once it is ready. Default: /health. */
  readonly ready?: string;
}

/** A server under measurement, with a folder and a loopback port of its own. Its use is read from Linux's /proc. */
export class Program {
  readonly port: number;
  readonly folder: string;
  /** The file that holds what it has printed. */
  readonly output: string;
  readonly #pool: Pool;
  #child: ChildProcess | undefined;

  constructor(port: number, folder: string) {
    this.port = port;
    this.folder = folder;
    this.output = join(folder, "output.log");
    this.#pool = new Pool(this.url);
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  async start({ command, args, env, ready = "/health" }: Launch): Promise<void> {
    const output = openSync(this.output, "a");
    // Nothing of the developer's own set-up, such as a model or a database, reaches it.
    const own = { PATH: process.env.PATH, HOME: this.folder, ...env };
    const child = spawn(command, args, { env: own, cwd: this.folder, stdio: ["ignore", output, output] });
    closeSync(output);
    this.#child = child;
    while ((await this.send(ready).catch(() => undefined)) === undefined) {
      if (child.exitCode !== null) throw new Error(`${command} stopped: ${readFileSync(this.output, "utf8")}`);
      await sleep(20);
    }
  }

  /** A GET with no body. Text is posted as JSON, and bytes as protobuf. */
  async send(path: string, body?: string | Uint8Array, more?: Record<string, string>): Promise<string> {
    const type = typeof body === "string" ? "application/json" : "application/x-protobuf";
    const headers = { authorization: `Bearer ${TOKEN}`, ...(body && { "content-type": type }), ...more };
    const response = await this.#pool.request({ path, method: body ? "POST" : "GET", headers, body });
    const answer = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${path} gave ${response.statusCode}: ${answer}`);
    return answer;
  }

  cpuSeconds(): number {
    return cpuSecondsOf(this.#child?.pid);
  }

  /** Processor time of the thread that answers requests. */
  mainThreadMs(): number {
    return Number.parseInt(this.#read("schedstat"), 10) / 1e6;
  }

  async cpuSecondsOf(work: () => Promise<unknown>): Promise<number> {
    const before = this.cpuSeconds();
    await work();
    return this.cpuSeconds() - before;
  }

  /** Resident memory, now or at its highest. */
  memoryBytes(when: "now" | "peak"): number {
    const line = when === "now" ? /VmRSS:\s+(\d+)/ : /VmHWM:\s+(\d+)/;
    return Number(line.exec(this.#read("status"))?.[1]) * 1024;
  }

  /** The blocks in use under a subfolder, so that a sparse file counts for what it holds. */
  diskBytes(subfolder = "data"): number {
    const root = join(this.folder, subfolder);
    const blocksOf = (name: string): number => statSync(join(root, name), { throwIfNoEntry: false })?.blocks ?? 0;
    const names = readdirSync(root, { recursive: true, encoding: "utf8" });
    return names.reduce((blocks, name) => blocks + blocksOf(name), 0) * BLOCK_BYTES;
  }

  /** Keeps the folder, so that it can be started again. */
  async stop(): Promise<void> {
    if (this.#child?.exitCode === null && this.#child.kill()) await once(this.#child, "exit");
  }

  async remove(): Promise<void> {
    await this.#pool.destroy();
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  #read(file: string): string {
    return readFileSync(`/proc/${this.#child?.pid}/${file}`, "utf8");
  }
}

/** Of all a process's threads and of the children that it has waited for, in user and kernel mode. */
export function cpuSecondsOf(pid: number | undefined): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return fields.slice(11, 15).reduce((ticks, field) => ticks + Number(field), 0) / TICKS_PER_SECOND;
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

export type Launcher = (program: Program) => Launch | Promise<Launch>;

/** Starts a server, does the work, and leaves nothing behind. */
export async function running<Result>(launch: Launcher, work: (program: Program) => Promise<Result>): Promise<Result> {
  const program = new Program(await freePort(), mkdtempSync(join(tmpdir(), "nightdesk-bench-")));
  try {
    await program.start(await launch(program));
    return await work(program);
  } finally {
    await program.remove();
  }
}

/** The built `nightdesk serve`, with its stores in data/. BENCH_NODE_FLAGS can add a profiler. */
export function nightdesk(config: object = {}, more: Partial<Pick<Launch, "args" | "env">> = {}): Launcher {
  return ({ folder, port }) => {
    writeFileSync(join(folder, "config.yaml"), JSON.stringify(config));
    const flags = process.env.BENCH_NODE_FLAGS?.split(" ") ?? [];
    const serve = ["serve", "--port", String(port), "--data-dir", "data", "--config", "config.yaml"];
    const args = [...flags, CLI, ...serve, ...(more.args ?? [])];
    return { command: process.execPath, args, env: { NIGHTDESK_TOKEN: TOKEN, ...more.env } };
  };
}

/** Does `count` pieces of work, `atOnce` at a time. */
export async function inParallel(count: number, atOnce: number, work: (index: number) => Promise<void>): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}
