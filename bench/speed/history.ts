import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../../src/core/statistics.ts";
import { floorTo, MINUTE, toInstant, toMs } from "../../src/core/time.ts";
import type { Recorded } from "../../src/incidents/events.ts";
import { generateOutage } from "../outages/generate.ts";
import type { Case } from "./case.ts";
import { nightdesk, type Program, running } from "./program.ts";

const STRETCH = 30 * MINUTE;
/** In stretches. The usual history is as far back as a diagnosis looks. */
const USUAL = 5;
/** The recording ends ahead of the clock, or every service would seem to fall silent while it is measured. */
const MINUTES_AHEAD = 5;
const FAULT_MINUTES = 10 + MINUTES_AHEAD - 1;
const DIAGNOSES = { warming: 5, measured: 15 };

const system = {
  seed: 6,
  services: 12,
  minutes: STRETCH / MINUTE,
  faultMinutes: FAULT_MINUTES,
  spansPerMinute: 300,
  metrics: { style: "otel", intervalMs: MINUTE },
} as const;

/** The same telemetry at another time, with trace ids of its own. */
export function moved(body: string, byMs: number, copy: number): string {
  const shift = BigInt(byMs) * 1_000_000n;
  return body
    .replace(/(?<=UnixNano":")\d+/g, (nanos) => String(BigInt(nanos) + shift))
    .replace(/(?<="traceId":")\w{4}/g, copy.toString(16).padStart(4, "0"));
}

const ROUTES = { resourceSpans: "/v1/traces", resourceMetrics: "/v1/metrics", resourceLogs: "/v1/logs" };

/** One request for each signal. */
export function requestsOf(lines: Iterable<string>): { route: string; body: string }[] {
  const parsed = Array.from(lines, (line) => JSON.parse(line));
  return Object.entries(ROUTES).map(([field, route]) => {
    return { route, body: JSON.stringify({ [field]: parsed.flatMap((line) => line[field] ?? []) }) };
  });
}

export const outageEnd = (): number => floorTo(Date.now(), MINUTE) + MINUTES_AHEAD * MINUTE;

/** Healthy stretches and then one that ends in an outage, at `end`. Gives the report that a person would make. */
export async function storeOutage(program: Program, stretches: number, end: number) {
  const [healthy, faulty] = [generateOutage(system), generateOutage({ ...system, faults: ["cpu-hog"] })];
  const [calm, troubled] = [requestsOf(healthy.lines), requestsOf(faulty.lines)];
  for (let back = stretches - 1; back >= 0; back--) {
    for (const { route, body } of back > 0 ? calm : troubled)
      await program.send(route, moved(body, end - back * STRETCH - faulty.window.to, back + 1));
  }
  const [{ subject: cause = "", onset = "" } = {}] = faulty.truth;
  const since = toInstant(toMs(onset) + end - faulty.window.to);
  const [caller = cause] = faulty.topology.edges.find(([, callee]) => callee === cause) ?? [];
  return { cause, text: `${caller} is slow since ${since}` };
}

/** By the incident's own record, from its opening to its diagnosis. */
export async function diagnosisMs(program: Program, { cause, text }: { cause: string; text: string }): Promise<number> {
  const { incident } = JSON.parse(await program.send("/api/v1/incidents", JSON.stringify({ text })));
  const path = `/api/v1/incidents/${incident.id}`;
  for (let waits = 0; waits < 600; waits++) {
    await sleep(200);
    const events: Recorded[] = JSON.parse(await program.send(`${path}/events`)).items;
    const finished = events.find(({ type }) => type === "investigation.finished");
    if (!finished) continue;
    const { subject } = JSON.parse(await program.send(path));
    if (subject !== cause) throw new Error(`The diagnosis named ${subject}, not ${cause}.`);
    await program.send(`${path}/close`, "{}");
    return toMs(finished.at) - toMs(incident.openedAt);
  }
  throw new Error("No diagnosis came.");
}

export const diagnosisAtTenfoldHistory: Case = {
  measure: ({ inTurn }) =>
    running(nightdesk(), (usual) =>
      running(nightdesk(), async (tenfold) => {
        const end = outageEnd();
        await storeOutage(tenfold, 10 * USUAL, end);
        const report = await storeOutage(usual, USUAL, end);
        const pairs: [number, number][] = [];
        while (pairs.length < DIAGNOSES.warming + DIAGNOSES.measured)
          pairs.push(
            await inTurn(
              () => diagnosisMs(usual, report),
              () => diagnosisMs(tenfold, report),
            ),
          );
        const timeOf = (side: 0 | 1): number => median(pairs.slice(DIAGNOSES.warming).map((pair) => pair[side]));
        return [
          { label: "With 2.5 hours stored", value: timeOf(0), unit: "ms" },
          { label: "With 25 hours stored", value: timeOf(1), unit: "ms" },
          { label: "Ratio", value: timeOf(1) / timeOf(0), unit: "times", key: "diagnoseAtTenfoldHistory" },
        ];
      }),
    ),
};
