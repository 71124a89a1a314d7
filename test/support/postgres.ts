import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { listen } from "./loopback.ts";
import { findProgram } from "./programs.ts";

export const PASSWORD = "test-database-password";
/** PostgreSQL will not run as root, so there it runs as "nobody". */
const OWNER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export async function queryAt(url: string, text: string, values: unknown[] = []) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** A real PostgreSQL on loopback. Commits survive a crash of the server, but not of the machine, unless `fsync`. */
export async function startPostgres({ fsync = false } = {}) {
  const program = (name: string) => realpathSync(findProgram(name, "postgres"));
  const [initdb, postgres] = [program("initdb"), program("postgres")];
  const folder = mkdtempSync(join(tmpdir(), "nightdesk-test-"));
  if (OWNER) chownSync(folder, OWNER.uid, OWNER.gid);
  writeFileSync(join(folder, "password"), PASSWORD, { mode: 0o644 });
  const options = { ...OWNER, cwd: folder, env: {} };
  // A locale that does not sort by bytes, as most servers have.
  const locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"];
  const access = ["--username=postgres", "--pwfile=password", "--auth=password"];
  execFileSync(initdb, ["data", "--no-sync", ...locale, ...access], options);
  const { port, close: release } = await listen();
  await release();
  const urlOf = (user: string, database: string) => `postgres://${user}:${PASSWORD}@127.0.0.1:${port}/${database}`;
  const admin = (text: string) => queryAt(urlOf("postgres", "postgres"), text);

  let child: ChildProcess;
  let exited: Promise<unknown>;
  const start = async () => {
    const args = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", "", ...(fsync ? [] : ["-F"])];
    child = spawn(postgres, args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    let output = "";
    child.stderr?.on("data", (chunk) => (output += chunk));
    exited = once(child, "exit");
    while (!(await admin("select").catch(() => undefined))) {
      if (child.exitCode !== null) throw new Error(`PostgreSQL stopped: ${output}`);
      await sleep(50);
    }
  };
  /** With no shutdown, so the next start recovers as after a crash. */
  const stop = async () => {
    child.kill("SIGQUIT");
    await exited;
  };
  await start();
  await admin(`create user nightdesk password '${PASSWORD}'`);

  let databases = 0;
  return {
    start,
    stop,
    /** The URL of a new, empty database, for an owner who is no superuser. */
    async newDatabase() {
      const name = `test_${++databases}`;
      await admin(`create database ${name} owner nightdesk`);
      return urlOf("nightdesk", name);
    },
    async close() {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;
