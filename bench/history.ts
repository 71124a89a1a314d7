import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DAY, MINUTE, toInstant } from "../src/core/time.ts";
import type { IncidentEvent } from "../src/incidents/events.ts";
import { ownArchive, similarTo } from "../src/incidents/past/similar.ts";
import { record } from "../src/incidents/store.ts";
import { insightsIn } from "../src/reports/insights.ts";
import { openState } from "../src/state/database.ts";

/** The CPU time of similar incidents and of insights, over a generated history of 200 services. */

const CLASSES = ["bad-release", "overload", "errors"] as const;
const SPAN_MS = 30 * DAY;
const RUNS = 5;

function eventsOf(index: number, at: number): IncidentEvent[] {
  const subject = { subject: `service-${index % 200}`, environment: "prod", namespace: "" };
  const [faultClass = "errors", onsetAt] = [CLASSES[index % CLASSES.length], toInstant(at - MINUTE)];
  const summary = `The cause is ${subject.subject}. Its error rate rose from 0% to 40% as the trouble began.`;
  const common = { faultClass, onsetAt, summary };
  const suspects = [{ ...subject, faultClass, score: 1, claims: [] }];
  return [
    {
      type: "incident.opened",
      signals: [
        { ...subject, key: `${index}`, origin: "detector", kind: "errors", severity: "high", onsetAt, summary },
      ],
    },
    {
      type: "investigation.finished",
      diagnosis: { ...common, confidence: "high", suspects, symptoms: [], ruledOut: [], gaps: [] },
    },
    { type: "incident.resolved", resolution: "healed" },
  ];
}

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
  await db.transaction().execute(async (transaction) => {
    for (let index = 0; index < incidents; index++) {
      const at = Math.round(from + (index * SPAN_MS) / incidents);
      await record(transaction, `inc-${index}`, eventsOf(index, at), { at: toInstant(at), actor: "nightdesk" });
    }
  });
  const similarMs = await medianCpuMs(() => similarTo(db, `inc-${incidents - 1}`, [ownArchive(db)]));
  const insightsMs = await medianCpuMs(() => insightsIn(db, { actions: [], agents: [] }, { from, to: Date.now() }));
  console.log(JSON.stringify({ incidents, similarMs, insightsMs }));
  await db.destroy();
  await rm(folder, { recursive: true });
}
