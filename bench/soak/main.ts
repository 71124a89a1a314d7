import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { MINUTE, SECOND } from "../../src/core/time.ts";
import type { IncidentSummary } from "../../src/incidents/incident.ts";
import { nightdesk, type Program, running } from "../speed/program.ts";
import { startLoad } from "./load.ts";
import { SERVICES, Shop } from "./shop.ts";

const MB = 1e6;
const SIZE_LIMIT = 50 * MB;
const SAMPLE_MS = 2 * SECOND;

type Sample = Record<"resident" | "heap" | "telemetry" | "state" | "handles", number>;
type Summary = (values: number[]) => number;

const least: Summary = (values) => Math.min(...values);
const most: Summary = (values) => Math.max(...values);
const median: Summary = (values) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** What may be added from the third quarter of the run to the fourth. The first half fills caches and retention. */
const MEASURES: readonly { name: string; of: keyof Sample; by: Summary; unit: number; growth: number }[] = [
  { name: "Resident memory, median (MB)", of: "resident", by: median, unit: MB, growth: 15 },
  { name: "Heap, lowest (MB)", of: "heap", by: least, unit: MB, growth: 3 },
  { name: "Sockets and timers, median", of: "handles", by: median, unit: 1, growth: 5 },
  { name: "Telemetry on disk, highest (MB)", of: "telemetry", by: most, unit: MB, growth: 3 },
  // The audit chain keeps a row for every event.
  { name: "State on disk, highest (MB)", of: "state", by: most, unit: MB, growth: 0.75 },
];

function settingsFor(url: string): object {
  return {
    detection: { bucket: "2s", lateness: "4s", learning: "30s" },
    retention: {
      records: "2m",
      rollups: "4m",
      ledger: "2m",
      evidence: "2m",
      incidents: "4m",
      size: `${SIZE_LIMIT / MB}MB`,
    },
    incidents: { verifyWithin: "40s", coolDown: "10s", maxAttempts: 100 },
    actions: SERVICES.map((subject) => ({
      ...{ name: `roll-back-${subject}`, target: { subject }, suits: ["bad-release", "errors"] },
      http: { url: `${url}/${subject}` },
    })),
    autonomy: [{ name: "cart", subject: "cart", mode: "automatic", limits: { runs: 100, irreversible: true } }],
    notifications: { default: { webhook: { url: `${url}/news`, secret: "a secret of no value" } } },
    health: { heartbeat: { url: `${url}/heartbeat`, every: "10s" } },
  };
}

async function sample(program: Program): Promise<Sample & { alarms: number }> {
  const lines = (await program.send("/metrics")).split("\n");
  const total = (metric: RegExp): number =>
    lines.filter((line) => metric.test(line)).reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  const folder = join(program.folder, "data");
  const state = readdirSync(folder)
    .filter((name) => name.startsWith("state."))
    .reduce((bytes, name) => bytes + statSync(join(folder, name)).blocks * 512, 0);
  return {
    resident: program.memoryBytes("now"),
    heap: total(/^nodejs_heap_size_used_bytes /),
    handles: total(/^nodejs_active_resources\{/),
    alarms: total(/^nightdesk_alarms\{/),
    telemetry: program.diskBytes() - state,
    state,
  };
}

/** Gives what went wrong. */
async function soak(program: Program, shop: Shop, minutes: number): Promise<string[]> {
  const [load, startedAt] = [startLoad(program, shop), Date.now()];
  const quarters: Awaited<ReturnType<typeof sample>>[][] = [];
  for (const quarter of [1, 2, 3, 4]) {
    const samples = [];
    for (; Date.now() < startedAt + (quarter * minutes * MINUTE) / 4; await sleep(SAMPLE_MS))
      samples.push(await sample(program));
    quarters.push(samples);
    console.error(`${quarter} of 4 quarters done: ${JSON.stringify(samples.at(-1))}`);
  }
  const core = program.cpuSeconds() / ((Date.now() - startedAt) / SECOND);
  await load.stop();

  const problems: string[] = [];
  const rows = MEASURES.map(({ name, of, by, unit, growth }) => {
    const figures = quarters.map((samples) => Number((by(samples.map((one) => one[of])) / unit).toFixed(1)));
    const [, , third = 0, fourth = 0] = figures;
    if (!(fourth - third <= growth)) problems.push(`${name} grew from ${third} to ${fourth}.`);
    return [name, Object.fromEntries(figures.map((figure, index) => [`quarter ${index + 1}`, figure]))];
  });
  const incidents: IncidentSummary[] = JSON.parse(await program.send("/api/v1/incidents?limit=1000")).items;
  const recovered = incidents.filter(({ resolution }) => resolution === "recovered").length;
  console.table(Object.fromEntries(rows));
  console.log({ ...load.counts, incidents: incidents.length, recovered, shareOfCore: Number(core.toFixed(2)) });

  const all = quarters.flat();
  const logged = readFileSync(program.output, "utf8").match(/^.*(error|warning):.*$/gim) ?? [];
  if (all.some(({ telemetry }) => telemetry > SIZE_LIMIT)) problems.push("Telemetry passed `retention.size`.");
  if (all.some(({ alarms }) => alarms > 0)) problems.push("The server raised an alarm on itself.");
  if (recovered < load.counts.releases / 2) problems.push("Under half of the bad releases were fixed and proved.");
  return [...problems, ...new Set([...load.errors.map(String), ...logged])];
}

const { values } = parseArgs({ options: { minutes: { type: "string", default: "20" } } });
const shop = new Shop();
const outside = createServer(({ url = "" }, response) => {
  if (SERVICES.includes(url.slice(1))) shop.release(url.slice(1), false);
  response.end();
}).listen(0, "127.0.0.1");
await once(outside, "listening");
const settings = settingsFor(`http://127.0.0.1:${(outside.address() as AddressInfo).port}`);
const problems = await running(nightdesk(settings), (program) => soak(program, shop, Number(values.minutes)));
outside.close();
console.log(problems.join("\n") || "Memory is flat, and the disk is within retention.");
process.exitCode = problems.length > 0 ? 1 : 0;
