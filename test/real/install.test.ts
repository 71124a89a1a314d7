import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { spawnDemo } from "../support/demo.ts";
import { type TestSpan, traces } from "../support/otlp.ts";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const TIMEOUT_MS = 600_000;

const root = await mkdtemp(join(tmpdir(), "nightdesk-install-"));
const repository = join(root, "repository");
const recording = join(root, "recording.jsonl");

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  // `npm run` puts the checkout's own tools on the path, where a user has none.
  const PATH = process.env.PATH?.replace(/[^:]*node_modules\/\.bin:/g, "");
  const quiet = { npm_config_audit: "false", npm_config_fund: "false", npm_config_prefer_offline: "true" };
  return (await promisify(execFile)(program, args, { cwd, env: { ...process.env, ...quiet, PATH } })).stdout;
}

/** Returns the installed command. */
async function install(name: string, source: string): Promise<string> {
  const project = join(root, name);
  await mkdir(project);
  await writeFile(join(project, "package.json"), "{}");
  await run(project, "npm", "install", source);
  return join(project, "node_modules", ".bin", "nightdesk");
}

async function firstSuspect(cli: string): Promise<string> {
  return JSON.parse(await run(root, cli, "diagnose", recording, "--json")).suspects[0].subject;
}

/** Twenty minutes of web calling stock, which fails for the last five. */
function outage(): Uint8Array {
  const spans = Array.from({ length: 1200 }, (_, second): TestSpan[] => {
    const start = Date.parse("2027-03-01T12:00:00Z") + second * 1000;
    const common = { trace: second + 1, name: "GET /stock", start, error: second < 900 ? undefined : "disk is full" };
    return [
      { ...common, service: "web", id: 1, ms: 30 },
      { ...common, service: "web", id: 2, parent: 1, kind: "client", ms: 22 },
      { ...common, service: "stock", id: 3, parent: 2, ms: 20 },
    ];
  });
  return traces(...spans.flat()).body;
}

// Packing rebuilds dist, which other tests are running from, so it happens in a copy.
beforeAll(async () => {
  const listed = async (...which: string[]) => (await run(CHECKOUT, "git", "ls-files", "-z", ...which)).split("\0");
  const deleted = await listed("--deleted");
  for (const file of await listed("--cached", "--others", "--exclude-standard")) {
    if (!deleted.includes(file)) await cp(join(CHECKOUT, file), join(repository, file));
  }
  await run(repository, "git", "init");
  await run(repository, "git", "add", ".");
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  await run(repository, "git", ...author, "commit", "-qm", "Copy");
  await writeFile(recording, outage());
});

afterAll(() => rm(root, { recursive: true, force: true }));

test.concurrent("from npm pack, it diagnoses, and the demo fixes an approved fault", {
  timeout: TIMEOUT_MS,
}, async (context) => {
  const tarball = (await run(repository, "npm", "pack", "--silent")).trim().split("\n").at(-1);
  const cli = await install("from-tarball", join(repository, tarball));
  const demo = spawnDemo(context, ["--port", "0", "--inject", "bad-release", "--approve"], cli);
  expect(await firstSuspect(cli)).toBe("stock");

  const { code, output } = await demo.finished;
  expect(output).toMatch(/Proposed fix: Roll payments back to 2\.4\.0.*# Postmortem: Bad release of payments/s);
  expect(output).toContain("Recovered after the fix");
  expect({ code, left: demo.files() }).toEqual({ code: 0, left: [] });
});

test.concurrent("from a git URL, it diagnoses, serves the console, and heeds a denial", {
  timeout: TIMEOUT_MS,
}, async (context) => {
  const cli = await install("from-git", `git+${pathToFileURL(repository)}`);
  const demo = spawnDemo(context, ["--port", "0", "--inject", "connection-leak", "--deny"], cli);
  expect(await firstSuspect(cli)).toBe("stock");
  expect(await (await fetch(await demo.printed(/http:\S+/))).text()).toContain('<script type="module"');

  const { code, output } = await demo.finished;
  expect(output).toMatch(/rejected "Restart Orders".*Nothing was changed/s);
  expect(output).not.toContain("Running");
  expect({ code, left: demo.files() }).toEqual({ code: 0, left: [] });
});
