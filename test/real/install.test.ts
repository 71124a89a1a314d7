import { execFile } from "node:child_process";
import { chmod, mkdir, mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { apiAt, TOKEN } from "../support/api.ts";
import { card, flawsOf, openPage, phase, press, visit } from "../support/browser.ts";
import { SIGN_IN_LINK, spawnDemo, spawnWatched } from "../support/demo.ts";
import { buildImage, run } from "../support/dockerfile.ts";
import { type TestSpan, traces } from "../support/otlp.ts";

// The Dockerfile installs, builds and packs as a fresh clone does, so one build serves every test here.

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const TIMEOUT = { timeout: 600_000 };
const ON_LOOPBACK = ["--host", "127.0.0.1", "--port", "0"];

const root = await mkdtemp(join(tmpdir(), "nightdesk-install-"));
let image: Awaited<ReturnType<typeof buildImage>>;

beforeAll(async () => {
  await chmod(root, 0o755);
  image = await buildImage(CHECKOUT, root);
}, TIMEOUT.timeout);

afterAll(() => rm(root, { recursive: true, force: true }));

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

async function inImage([program, ...args]: string[], env = {}): Promise<string> {
  return (await promisify(execFile)(program, args, image.options(env))).stdout;
}

test.concurrent("from npm pack, it diagnoses, and starts the demo with its console", TIMEOUT, async (context) => {
  // This is the one script that npm runs to install from a git URL.
  expect(image.log).toMatch(/> nightdesk@\S+ prepare\n> npm run --silent build/);
  const [project, packed] = [join(root, "project"), join(root, "build", "build")];
  const tarball = (await readdir(packed)).find((name) => name.endsWith(".tgz"));
  await mkdir(project);
  await writeFile(join(project, "package.json"), "{}");
  await writeFile(join(project, "recording.jsonl"), outage());
  // `npm run` puts the checkout's own tools on the path, where a user has none.
  const PATH = process.env.PATH.replace(/[^:]*node_modules\/\.bin:/g, "");
  // With the locked versions at hand, npm has only to keep those that the package asks for.
  await run(project, PATH, "cp", "-al", image.inside("/app/node_modules"), ".");
  await run(project, PATH, "npm", "install", join(packed, tarball));
  const cli = join(project, "node_modules", ".bin", "nightdesk");

  const { suspects } = JSON.parse(await run(project, PATH, cli, "diagnose", "recording.jsonl", "--json"));
  expect(suspects[0].subject).toBe("stock");
  const demo = spawnDemo(context, ["--port", "0"], cli);
  expect(await (await fetch(await demo.printed(SIGN_IN_LINK))).text()).toContain('<script type="module"');
});

test.concurrent("the image loads every dependency on Node 24, and holds no tool of the build", async () => {
  const { dependencies, devDependencies } = JSON.parse(await readFile(image.inside("/app/package.json"), "utf8"));
  const loader = image.inside("/app/load.js");
  const imports = Object.keys(dependencies).map((name) => `import "${name.replace("csv-stringify", "$&/sync")}";`);
  await writeFile(loader, `${imports.join("")} console.log(process.version, process.getuid());`);
  expect(await inImage(["node", loader])).toMatch(/^v24\.\S+ [1-9]/);
  const tools = ["typescript", "vite", "react", "@google/adk", "chdb"].filter((name) => name in devDependencies);
  for (const name of tools) await expect(stat(image.inside(`/app/node_modules/${name}`)), name).rejects.toThrow();
});

test.concurrent("the image serves as its own user, on a mounted configuration, and stops cleanly", async (context) => {
  await writeFile(
    image.inside("nightdesk.yaml"),
    "drills: [{name: mounted, title: Mounted, http: {url: 'http://127.0.0.1/'}}]",
  );
  const command = [
    ...image.entrypoint,
    ...image.cmd.map((word) => word.replace(/^\/.*/, image.inside)),
    ...ON_LOOPBACK,
  ];
  await expect(inImage(command, { NIGHTDESK_TOKEN: TOKEN, K_SERVICE: "nightdesk" })).rejects.toThrow(
    /Cloud Run loses its disk.*Set NIGHTDESK_DATABASE_URL/,
  );
  const server = spawnWatched(context, command, image.options({ NIGHTDESK_TOKEN: TOKEN }));
  const url = await server.printed(/http:\/\/127\.0\.0\.1:\d+/);
  await inImage(image.healthcheck.map((word) => word.replace("http://127.0.0.1:4318", url)));
  expect((await apiAt(url).get("/drills")).items).toMatchObject([{ name: "mounted" }]);
  server.child.kill("SIGTERM");
  expect(await server.exited).toBe(0);
  expect((await stat(image.inside("/data/state.sqlite"))).uid).not.toBe(0);
});

test.concurrent("the image hosts the public demo, where a stranger sees a fault fixed", TIMEOUT, async (context) => {
  // None of these may reach the demo. Each would stop it from starting, or show in it.
  const strays = {
    K_SERVICE: "nightdesk-demo",
    NIGHTDESK_MODEL: "no-such/model",
    NIGHTDESK_DATABASE_URL: "not a URL",
    NIGHTDESK_CLICKHOUSE_URL: "not a URL",
  };
  const demo = spawnWatched(context, [...image.entrypoint, "demo", "--public", ...ON_LOOPBACK], image.options(strays));
  const url = await demo.printed(/http:\S+/);
  await demo.printed(/A fresh shop is open/);
  const page = await openPage(context);
  await page.goto(url);
  await page.getByText("Public demo.").waitFor();
  await press(page, "Ship a bad release");
  await card(page, "Approve this fix?").getByRole("heading", { name: "Roll payments back to 2.4.0" }).waitFor();
  expect(await flawsOf(page)).toEqual([]);
  await press(page, "Approve");
  await phase(page, "Recovered");
  await card(page, "Postmortem")
    .getByText(/visitor \d{4}/)
    .first()
    .waitFor();
  // The page fails the test if it asks for anything that is closed.
  for (const name of ["Incidents", "Approvals", "Agents", "Insights", "Settings"]) {
    await visit(page, name);
    await page.getByRole("heading", { level: 1, name: new RegExp(name, "i") }).waitFor();
  }
  await page.goto("about:blank");

  const shop = demo.children();
  process.kill(shop[0], "SIGKILL");
  await demo.gone(shop);
  const incidents = async () => expect((await apiAt(url, null).get("/incidents")).items).toEqual([]);
  await vi.waitFor(incidents, { timeout: 120_000, interval: 500 });
  demo.child.kill("SIGTERM");
  expect({ code: await demo.exited, left: await readdir(image.inside("/tmp")) }).toEqual({ code: 0, left: [] });
});
