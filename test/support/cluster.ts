import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { vi } from "vitest";
import { apiAt, TOKEN } from "./api.ts";
import { scratch, spawnServer } from "./cli.ts";
import { queryAt } from "./postgres.ts";

const BUCKET = 30_000;

export type Replica = Awaited<ReturnType<typeof spawnServer>>;

export function eventually<Result>(check: () => Promise<Result> | Result): Promise<Result> {
  return vi.waitFor(check, { timeout: 240_000, interval: 500 });
}

/**
 * Replicas of the built server behind a balancer that retries. Their clock is the test's, and moves only once the
 * traffic up to then is stored, so a slow machine never looks like an outage. Leases run in real time.
 */
export async function startCluster(size: number, settings: object, environment: Record<string, string>) {
  const folder = scratch();
  const [config, clockFile] = [join(folder, "nightdesk.yaml"), join(folder, "clock")];
  writeFileSync(config, JSON.stringify(settings));
  let now = 0;
  const setClock = (time: number) => {
    now = time;
    writeFileSync(`${clockFile}.next`, String(time));
    renameSync(`${clockFile}.next`, clockFile);
  };
  setClock(Math.floor(Date.now() / BUCKET) * BUCKET);
  const preload = { CLOCK_FILE: clockFile, NODE_OPTIONS: `--import=${new URL("file-clock.js", import.meta.url)}` };
  const query = (text: string, ...values: unknown[]) => queryAt(environment.NIGHTDESK_DATABASE_URL, text, values);

  /** Those that the balancer sends to. */
  const serving = new Set<Replica>();
  const all: Replica[] = [];
  let turn = 0;
  const balanced = async (send: (url: string) => Promise<Response>) => {
    for (const giveUp = performance.now() + 240_000; performance.now() < giveUp; await sleep(250)) {
      const { url } = [...serving][turn++ % serving.size];
      const answer = await send(url)
        .then(async (response) => ({ status: response.status, text: await response.text() }))
        .catch(() => undefined);
      if (answer && answer.status < 300) return JSON.parse(answer.text || "{}");
      if (answer && answer.status !== 503) throw new Error(`${answer.status}: ${answer.text}`);
    }
    throw new Error("No replica answered.");
  };

  const cluster = {
    serving,
    all,
    query,
    now: () => now,
    get: (path: string) => balanced((url) => apiAt(url).send("GET", path)),
    post: (path: string, body: object = {}) => balanced((url) => apiAt(url).send("POST", path, body)),
    /** Each has an empty disk. */
    async add() {
      const replica = await spawnServer(scratch(), ["--config", config], { ...environment, ...preload });
      serving.add(replica);
      all.push(replica);
      return replica;
    },
    async pass(ms: number, senders: { traffic(from: number, to: number): { body: Uint8Array } }[]) {
      const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
      const sending = senders.map(async (sender) => {
        const { body } = sender.traffic(now, now + ms, (30 * ms) / BUCKET);
        await balanced((url) => fetch(`${url}/v1/traces`, { method: "POST", headers, body }));
      });
      await Promise.all(sending);
      setClock(now + ms);
    },
    /** The replica that pg-boss has handed a duty or a step to. */
    holderOf: (key: string) =>
      eventually(async () => {
        const held = "select output from nightdesk_jobs.job where data->>'key' = $1 and state = 'active'";
        const [job] = await query(held, key);
        const holder = [...serving].find(({ pid }) => pid === job?.output?.pid);
        if (!holder) throw new Error(`Nobody has ${key}.`);
        return holder;
      }),
    async kill(replica: Replica) {
      serving.delete(replica);
      await replica.stop("SIGKILL");
    },
    freeze(replica: Replica) {
      serving.delete(replica);
      process.kill(replica.pid, "SIGSTOP");
    },
    thaw(replica: Replica) {
      process.kill(replica.pid, "SIGCONT");
      serving.add(replica);
    },
  };
  await Promise.all(Array.from({ length: size }, cluster.add));
  return cluster;
}
