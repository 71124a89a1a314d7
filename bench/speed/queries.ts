import { join } from "node:path";
import { chromium, type Page } from "playwright-core";
import { floorTo, HOUR, MINUTE, toInstant } from "../../src/core/time.ts";
import { findProgram } from "../../test/support/programs.ts";
import { type Case, type Figure, millisecondsOf } from "./case.ts";
import { INSTALLS, seedOutage, seedState } from "./large-install.ts";
import { type Launcher, nightdesk, type Program, running, TOKEN } from "./program.ts";

const REPEATS = 10;

/** Measures the built server on each size of install. */
async function onInstalls(inOutage: boolean, measure: (program: Program) => Promise<Figure[]>): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const [size, install] of Object.entries(INSTALLS)) {
    const seeded: Launcher = async (program) => {
      const [dataDir, end] = [join(program.folder, "data"), floorTo(Date.now(), MINUTE)];
      await seedState(dataDir, install, end);
      if (inOutage) await seedOutage(dataDir, end);
      return nightdesk()(program);
    };
    for (const figure of await running(seeded, measure)) figures.push({ ...figure, label: `${size}, ${figure.label}` });
  }
  return figures;
}

async function timed(program: Program, label: string, work: () => Promise<void>, repeats = 1): Promise<Figure[]> {
  const before = program.cpuSeconds();
  const wallMs = await millisecondsOf(async () => {
    for (let done = 0; done < repeats; done++) await work();
  });
  return [
    { label: `${label}, wall`, value: wallMs / repeats, unit: "ms" },
    { label: `${label}, server's CPU`, value: (1000 * (program.cpuSeconds() - before)) / repeats, unit: "ms" },
  ];
}

/** Each query's path, and a text that the right answer holds. */
function queriesAt(now: number): Record<string, readonly [string, string]> {
  return {
    "the newest 100 calls": ["/ledger?limit=100", '"call-142"'],
    "one agent's before a time": [`/ledger?limit=100&agent=agent-7&to=${toInstant(now - 30 * HOUR)}`, '"35-run-7"'],
    "one run": ["/ledger?run=40-run-7", '"40-call-39"'],
    "a decision that is never found": ["/ledger?decision=deny", '"items":[]'],
    "a text that is never found": ["/ledger?search=nowhere", '"items":[]'],
    "all agents": ["/agents", '"agent-19"'],
    "the newest incidents": ["/incidents", '"service-199"'],
    "similar incidents": ["/incidents/inc-999/similar", '"service-199"'],
    "insights over 30 days": ["/insights?over=30d", '"service-'],
  };
}

export const queries: Case = {
  measure: () =>
    onInstalls(false, async (program) => {
      const figures: Figure[] = [];
      for (const [label, [path, expected]] of Object.entries(queriesAt(Date.now()))) {
        const ask = async (): Promise<void> => {
          if (!(await program.send(`/api/v1${path}`)).includes(expected)) throw new Error(`${path} lacks ${expected}.`);
        };
        await ask();
        figures.push(...(await timed(program, label, ask, REPEATS)));
      }
      return figures;
    }),
};

/** Each page's address, and what shows that it is ready. */
const PAGES: Readonly<Record<string, readonly [string, string]>> = {
  overview: ["/", ".map .edge"],
  incidents: ["/incidents", ".incident-rows"],
  "an incident": ["/incidents/OPEN", ".chart canvas"],
  approvals: ["/approvals", "main :is(.empty, .card)"],
  agents: ["/agents", "text=Show older calls"],
  "one agent over 30 days": ["/agents/agent?name=agent-7&environment=prod&over=30d", "text=Show older calls"],
  "a run": ["/agents/run?id=40-run-7", ".steps"],
  "a search for a common text": ["/agents?search=customer-12", "text=Show older calls"],
  "a search of every call": ["/agents?search=nowhere", "text=No call matches"],
  insights: ["/insights", ".chart canvas"],
  "own telemetry": ["/insights/telemetry", ".records"],
  "audit and settings": ["/settings?all=true", "text=Show older entries"],
};

/** As a link does: a full load with no cache. The browser's CPU is that of its main thread. */
async function open(program: Program, page: Page, label: string, path: string, ready: string): Promise<Figure[]> {
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Network.enable");
  await devTools.send("Network.setCacheDisabled", { cacheDisabled: true });
  await devTools.send("Performance.enable", { timeDomain: "threadTicks" });
  const figures = await timed(program, label, async () => {
    await page.goto(program.url + path, { waitUntil: "commit" });
    await page.locator(ready).first().waitFor({ state: "attached" });
  });
  const { metrics } = await devTools.send("Performance.getMetrics");
  await devTools.detach();
  const seconds = metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN;
  return [...figures, { label: `${label}, browser's CPU`, value: 1000 * seconds, unit: "ms" }];
}

export const consolePages: Case = {
  measure: () =>
    onInstalls(true, async (program) => {
      const [{ id }] = JSON.parse(await program.send("/api/v1/incidents?limit=1")).items;
      const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? findProgram("chromium") });
      try {
        const page = await browser.newPage({ reducedMotion: "reduce" });
        await page.addInitScript(`localStorage.setItem("nightdesk.token", "${TOKEN}")`);
        const figures: Figure[] = [];
        for (const [label, [path, ready]] of Object.entries(PAGES))
          figures.push(...(await open(program, page, label, path.replace("OPEN", id), ready)));
        return figures;
      } finally {
        await browser.close();
      }
    }),
};
