import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { TOOLS } from "./programs.ts";

const CHDB = join(TOOLS, "chdb/node_modules/chdb");
const FRONT = join(dirname(createRequire(import.meta.url).resolve("#package")), "test/support/clickhouse-front.js");
export const CLICKHOUSE_PASSWORD = "test-password-of-clickhouse";
const CREDENTIALS = `nightdesk:${CLICKHOUSE_PASSWORD}`;

export interface TestClickHouse {
  readonly folder: string;
  pid(): number;
  /** The connection string of a database that does not exist yet. */
  newDatabase(): string;
  /** The rows that `sql` gives in the database of `url`. */
  query(url: string, sql: string): Promise<unknown[][]>;
  /** Makes inserts into one table fail, or with none, all work again. */
  breakInserts(table?: string): Promise<void>;
  /** As by `kill -9`. */
  stop(): Promise<void>;
  /** Again, on the same port and data. */
  start(): Promise<void>;
  close(): Promise<void>;
}

/** The real engine in a process of its own, behind a thin HTTP front on loopback. */
export async function startClickHouse(engineArguments: readonly string[] = []): Promise<TestClickHouse> {
  if (!existsSync(CHDB)) {
    throw new Error("chdb is missing. Install it with: bash -c '. .ci/tools.sh; . .ci/install/clickhouse.sh'");
  }
  const folder = await mkdtemp(join(tmpdir(), "nightdesk-clickhouse-"));
  let child: ChildProcess;
  let exited: Promise<unknown>;
  let port = 0;
  let databases = 0;

  async function start(): Promise<void> {
    child = fork(FRONT, [CHDB, folder, String(port), ...engineArguments], { execArgv: [], env: { CREDENTIALS } });
    exited = once(child, "exit");
    const failed = exited.then(() => Promise.reject(new Error("ClickHouse did not start")));
    [{ port }] = await Promise.race([once(child, "message"), failed]);
  }

  async function stop(): Promise<void> {
    child.kill("SIGKILL");
    await exited;
  }

  await start();
  return {
    folder,
    pid: () => child.pid ?? 0,
    newDatabase: () => `http://${CREDENTIALS}@127.0.0.1:${port}/test_${++databases}`,
    async query(url, sql) {
      const database = new URL(url).pathname.slice(1) || "default";
      const response = await fetch(`http://127.0.0.1:${port}/?database=${database}&default_format=JSONCompact`, {
        method: "POST",
        headers: { authorization: `Basic ${btoa(CREDENTIALS)}` },
        body: sql,
      });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      return text ? JSON.parse(text).data : [];
    },
    async breakInserts(brokenTable) {
      child.send({ brokenTable });
      await once(child, "message");
    },
    stop,
    start,
    close: () => stop().then(() => rm(folder, { recursive: true, force: true })),
  };
}
