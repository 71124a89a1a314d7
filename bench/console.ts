import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium, type Page } from "playwright-core";
import { formatNumber } from "../src/core/format.ts";
import { quantile } from "../src/core/statistics.ts";
import { NOW, serveLargeInstall, TOKEN } from "./large-install.ts";

/**
 * What it costs to open each page of a large install, as a link does: a full load with no cache. docs/console.md holds the
 * figures. The argument is a folder to keep the generated data in, which takes about 1 GB.
 */

const RUNS = 3;
const FOLDER = process.argv[2] ?? join(tmpdir(), "nightdesk-bench-console");

/** Each page's address, and what shows that it is ready. */
const PAGES: Readonly<Record<string, readonly [string, string]>> = {
  Overview: ["/", ".map .edge"],
  Incidents: ["/incidents", ".incident-rows"],
  "An incident": ["/incidents/OPEN", ".chart canvas"],
  Approvals: ["/approvals", "main :is(.empty, .card)"],
  Agents: ["/agents", "text=Show older calls"],
  "One agent, 30 days": ["/agents/agent?name=agent-7&environment=prod&over=30d", "text=Show older calls"],
  "A run": ["/agents/run?id=700-run-7", ".steps"],
  "Ledger search, a common text": ["/agents?search=customer-42", "text=Show older calls"],
  "Ledger search, every row": ["/agents?search=nowhere", "text=No call matches"],
  "Insights, 30 days": ["/insights", ".chart canvas"],
  "Own telemetry, 30 days": ["/insights/telemetry", ".records"],
  "Audit and settings": ["/settings?all=true", "text=Show older entries"],
};

async function open(page: Page, url: string, ready: string): Promise<number[]> {
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Network.enable");
  await devTools.send("Network.setCacheDisabled", { cacheDisabled: true });
  await devTools.send("Performance.enable", { timeDomain: "threadTicks" });
  const [cpuBefore, start] = [process.cpuUsage(), performance.now()];
  await page.goto(url, { waitUntil: "commit" });
  await page.locator(ready).first().waitFor({ state: "attached", timeout: 120_000 });
  const [wallMs, { user, system }] = [performance.now() - start, process.cpuUsage(cpuBefore)];
  const { metrics } = await devTools.send("Performance.getMetrics");
  await devTools.detach();
  const browserMs = 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
  return [(user + system) / 1000, browserMs, wallMs];
}

const server = await serveLargeInstall(FOLDER);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
try {
  const query = server.nightdesk.journal.db.selectFrom("incidents").select("id");
  const { id } = await query.where("resolution", "is", null).executeTakeFirstOrThrow();
  const page = await browser.newPage({ reducedMotion: "reduce" });
  await page.clock.setFixedTime(NOW);
  await page.addInitScript(`localStorage.setItem("nightdesk.token", "${TOKEN}")`);
  console.log("| Page | Server CPU, ms | Browser CPU, ms | Wall, ms |\n| --- | --- | --- | --- |");
  for (const [name, [path, ready]] of Object.entries(PAGES)) {
    const runs: number[][] = [];
    while (runs.length < RUNS) runs.push(await open(page, server.url + path.replace("OPEN", id), ready));
    const medians = [0, 1, 2].map((column) =>
      quantile(
        runs.map((run) => run[column] ?? Number.NaN),
        0.5,
      ),
    );
    console.log(`| ${name} | ${medians.map(formatNumber).join(" | ")} |`);
  }
} finally {
  await browser.close();
  await server.close();
}
