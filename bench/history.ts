import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DAY } from "../src/core/time.ts";
import { ownArchive, similarTo } from "../src/incidents/past/similar.ts";
import { insightsIn } from "../src/reports/insights.ts";
import { openState } from "../src/state/database.ts";
import { recordPastIncidents } from "./past-incidents.ts";

/** The CPU time of similar incidents and of insights, over a generated history of 200 services. */

const SPAN_MS = 30 * DAY;
const RUNS = 5;

async function medianCpuMs(work: () => Promise<unknown>): Promise<number | undefined> {
  const times: number[] = [];
  while (times.length < RUNS) {
    const before = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(before);
    times.push(Math.round((user + system) / 100) / 10);
  }
  return times.sort((a, b) => a - b)[RUNS >> 1];
}

for (const incidents of [1000, 10_000]) {
  const folder = await mkdtemp(join(tmpdir(), "nightdesk-history-"));
  const db = await openState(join(folder, "state.sqlite"));
  const from = Date.now() - SPAN_MS;
  await recordPastIncidents(db, incidents, { from, to: from + SPAN_MS });
  const similarMs = await medianCpuMs(() => similarTo(db, `inc-${incidents - 1}`, [ownArchive(db)]));
  const insightsMs = await medianCpuMs(() =>
    insightsIn(db, { actions: [], autonomy: [], agents: [] }, { from, to: Date.now() }),
  );
  console.log(JSON.stringify({ incidents, similarMs, insightsMs }));
  await db.destroy();
  await rm(folder, { recursive: true });
}
