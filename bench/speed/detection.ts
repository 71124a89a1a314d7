import { setTimeout as sleep } from "node:timers/promises";
import { floorTo, HOUR, MINUTE, SECOND } from "../../src/core/time.ts";
import type { SubjectView } from "../../src/reports/subjects.ts";
import { metrics, pairs, span, traces } from "../../test/support/otlp-requests.ts";
import { Random } from "../outages/random.ts";
import type { Case, Figure } from "./case.ts";
import { confirm } from "./ingest.ts";
import { nightdesk, type Program, running } from "./program.ts";

/**
 * Telemetry is stored first. The server is then started with a lateness that puts the last bucket just ahead of it,
 * so it learns from the others, and then rolls up and judges that one with no ingest beside it.
 */

/** Its width adds no work, and leaves a slow machine time to start within one. */
const BUCKET_MS = 5 * MINUTE;
/** Four to learn from, and two in which one service fails. */
const BUCKETS = 6;
/** Each operation gives two series, of its requests and of its steps. With the metrics, a service has 100. */
const OPERATIONS = 10;
const GAUGES = ["process.cpu.utilization", "process.memory.usage", "db.client.connection.count", "queue.depth"];
const LABELS = 20;
const SERVICES_A_REQUEST = 100;
const FAILING = "service-7";

const settings = (lateness: number) =>
  nightdesk({ detection: { bucket: `${BUCKET_MS}ms`, lateness: `${lateness}ms` }, incidents: { verifyWithin: "4h" } });

/** A service's spans and metrics in one bucket. */
function exportsOf(service: string, time: number, fails: boolean, random: Random) {
  const resource = { "service.name": service };
  const at = (ms: number): string => String(BigInt(time + ms) * 1_000_000n);
  const spans = Array.from({ length: OPERATIONS + (service === FAILING ? 300 : 0) }, (_, index) =>
    span({
      ...{ traceId: random.hex(32), spanId: random.hex(16), name: `GET /route${index % OPERATIONS}` },
      ...{ startTimeUnixNano: at(0), endTimeUnixNano: at(random.integer(8, 12)), status: { code: fails ? 2 : 0 } },
    }),
  );
  const point = (_: unknown, shard: number): object => ({
    timeUnixNano: at(0),
    attributes: pairs({ shard }),
    asDouble: random.between(0.2, 0.3),
  });
  const gauges = GAUGES.map((name) => ({ name, gauge: { dataPoints: Array.from({ length: LABELS }, point) } }));
  return { ...traces(spans, resource), ...(metrics(gauges, resource) as { resourceMetrics: object[] }) };
}

async function store(program: Program, services: number, from: number): Promise<void> {
  const random = new Random(1, "detection");
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    for (let first = 0; first < services; first += SERVICES_A_REQUEST) {
      const all = Array.from({ length: SERVICES_A_REQUEST }, (_, index) => {
        const service = `service-${first + index}`;
        const fails = service === FAILING && bucket >= BUCKETS - 2;
        return exportsOf(service, from + bucket * BUCKET_MS, fails, random);
      });
      await program.send("/v1/traces", JSON.stringify({ resourceSpans: all.flatMap((one) => one.resourceSpans) }));
      await program.send("/v1/metrics", JSON.stringify({ resourceMetrics: all.flatMap((one) => one.resourceMetrics) }));
    }
  }
}

async function untilJudged(program: Program, through: number): Promise<void> {
  for (;;) {
    const lag = /^nightdesk_detection_lag_seconds (\S+)/m.exec(await program.send("/metrics"))?.[1];
    if (Date.now() - Number(lag) * SECOND > through - BUCKET_MS / 2) return;
    await sleep(SECOND / 10);
  }
}

/** No service is seen to call another, so the diagnosis weighs every series. */
async function untilDiagnosed(program: Program): Promise<void> {
  for (let waits = 0; waits < 600; waits++) {
    await sleep(SECOND / 5);
    const [incident] = JSON.parse(await program.send("/api/v1/incidents")).items;
    if (incident && (await program.send(`/api/v1/incidents/${incident.id}/events`)).includes("investigation.finished"))
      return;
  }
  throw new Error("No diagnosis came.");
}

/** The most processor time that the main thread spent while one request waited for it. */
async function longestHoldMs(program: Program, work: Promise<unknown>): Promise<number> {
  let [longest, isDone] = [0, false];
  const done = work.finally(() => (isDone = true));
  while (!isDone) {
    const before = program.mainThreadMs();
    await program.send("/health/live");
    longest = Math.max(longest, program.mainThreadMs() - before);
    await sleep(20);
  }
  await done;
  return longest;
}

function passOver(services: number): Promise<Figure[]> {
  const began = Date.now();
  return running(settings(HOUR), async (program) => {
    const from = floorTo(Date.now() - (BUCKETS + 1) * BUCKET_MS, BUCKET_MS);
    const end = from + BUCKETS * BUCKET_MS;
    await store(program, services, from);
    await program.stop();
    // The time taken so far is a guide to how long this machine needs for the start.
    const due = Date.now() + Math.min(BUCKET_MS - SECOND, 3 * (Date.now() - began));
    await program.start(await settings(due - end)(program));
    await untilJudged(program, end - BUCKET_MS);
    const start = program.cpuSeconds();
    if (Date.now() > due) throw new Error("The last bucket fell due before the server had caught up.");
    await sleep(Math.max(0, due - Date.now() - SECOND / 10));
    const [cpu, thread] = [program.cpuSeconds(), program.mainThreadMs()];
    const hold = await longestHoldMs(program, untilJudged(program, end));
    const figures = [
      { label: "a pass", value: program.cpuSeconds() - cpu, unit: "CPU-seconds" },
      { label: "of it on the main thread", value: (program.mainThreadMs() - thread) / SECOND, unit: "CPU-seconds" },
      { label: "longest hold of that thread", value: hold, unit: "CPU-ms" },
      { label: "a start that catches up", value: start, unit: "CPU-seconds" },
      { label: "peak memory", value: program.memoryBytes("peak") / 1e6, unit: "MB" },
    ];
    figures.push({
      label: "longest hold by the diagnosis that follows",
      value: await longestHoldMs(program, untilDiagnosed(program)),
      unit: "CPU-ms",
    });
    const subjects: SubjectView[] = JSON.parse(await program.send(`/api/v1/subjects?limit=${services}`)).items;
    confirm("Healthy services", subjects.filter(({ health }) => health === "healthy").length, services - 1);
    if (subjects.find(({ name }) => name === FAILING)?.health !== "failing") throw new Error(`${FAILING} was missed.`);
    return figures.map((figure) => ({ ...figure, label: `${services} services, ${figure.label}` }));
  });
}

export const detectionPass: Case = { measure: async () => [...(await passOver(100)), ...(await passOver(1000))] };
