import { setTimeout as sleep } from "node:timers/promises";
import { ceilTo, HOUR, SECOND, toInstant } from "../../src/core/time.ts";
import type { Series, SeriesFamily } from "../../src/sources/source.ts";
import type { Case } from "./case.ts";
import { type Jaeger, jaeger } from "./jaeger.ts";
import { type Launcher, nightdesk, type Program, running } from "./program.ts";
import { SERVICES } from "./shop.ts";
import { SpanLoad } from "./span-load.ts";

const SPANS = 300_000;
export const CONNECTIONS = 8;
const BUCKET_MS = 5 * SECOND;
const LATENESS_MS = 2 * SECOND;

/** Short buckets spare a minute's wait for the last one to close. They only add to the work. */
export const DETECTION = { detection: { bucket: `${BUCKET_MS}ms`, lateness: `${LATENESS_MS}ms` } };
export const detecting: Launcher = nightdesk(DETECTION);

/** Resolves once the server has used under a twentieth of a core for a second: compaction and rollups are done. */
export async function untilQuiet(program: Program): Promise<void> {
  while ((await program.cpuSecondsOf(() => sleep(SECOND))) >= 0.05);
}

/** Waits until detection has been through all that was sent. */
export async function untilDetected(program: Program): Promise<void> {
  await sleep(ceilTo(Date.now(), BUCKET_MS) + LATENESS_MS + SECOND - Date.now());
  await untilQuiet(program);
}

export async function read<Item>(program: Program, name: string, input: object): Promise<Item[]> {
  const window = { from: toInstant(Date.now() - 2 * HOUR), to: toInstant(Date.now() + HOUR) };
  const outcome = JSON.parse(await program.send(`/api/v1/reads/${name}`, JSON.stringify({ ...window, ...input })));
  if (outcome.kind === "failed") throw new Error(`The read of ${name} failed: ${outcome.error}`);
  return outcome.result.items;
}

/** What the rollups of the shop's services have counted. Of steps, those that stand for single spans. */
export async function counted(program: Program, family: SeriesFamily): Promise<number> {
  let total = 0;
  for (const subject of SERVICES) {
    const query = { subject, environment: "production", family, step: "3h", ...(family === "steps" && { detail: "" }) };
    for (const { values } of await read<Series>(program, "series", query)) {
      for (const count of values.count) total += count ?? 0;
    }
  }
  return total;
}

export function confirm(what: string, found: number, sent: number): void {
  if (found !== sent) throw new Error(`${what}: ${found} of ${sent}.`);
}

/** What differs between the two sides. */
interface Side {
  post(program: Program, body: Buffer): Promise<unknown>;
  /** Resolves when all is stored and the work that was put off is done. */
  settle(program: Program, load: SpanLoad): Promise<void>;
  stored(program: Program): Promise<number>;
  spansOf(program: Program, traceId: string): Promise<number>;
}

const OURS: Side = {
  post: (program, body) => program.send("/v1/traces", body),
  settle: untilDetected,
  stored: (program) => counted(program, "steps"),
  spansOf: async (program, traceId) => (await read(program, "spans", { traceId })).length,
};

function sideOf({ stored, post }: Jaeger): Side {
  return {
    post: (_, body) => post(body),
    async settle(program, { made }) {
      // Its batch processor acknowledges before it stores.
      do await untilQuiet(program);
      while ((await stored()) < made.spans && (await program.cpuSecondsOf(() => sleep(5 * SECOND))) > 0.1);
    },
    stored,
    spansOf: async (program, traceId) => JSON.parse(await program.send(`/api/traces/${traceId}`)).data[0].spans.length,
  };
}

interface Use {
  readonly rate: number;
  readonly memory: number;
  readonly disk: number;
}

async function useOf(program: Program, name: string, side: Side): Promise<Use> {
  const load = new SpanLoad();
  await untilQuiet(program);
  const seconds = await program.cpuSecondsOf(async () => {
    await load.send(SPANS, CONNECTIONS, (body) => side.post(program, body));
    await side.settle(program, load);
    // Counted in, since a read would do any work that was still owed.
    confirm(`Spans in ${name}`, await side.stored(program), load.made.spans);
  });
  const memory = program.memoryBytes("peak");
  const { spans, traceIds } = load.made;
  let found = 0;
  for (const traceId of traceIds) if ((await side.spansOf(program, traceId)) > 0) found++;
  confirm(`Traces found in ${name}`, found, traceIds.length);
  await program.stop();
  return { rate: spans / seconds, memory, disk: program.diskBytes() / spans };
}

export const ingestAgainstJaeger: Case = {
  peers: ["jaeger"],
  async measure({ inTurn }) {
    const other = await jaeger();
    const [own, peer] = await inTurn(
      () => running(detecting, (program) => useOf(program, "Nightdesk", OURS)),
      () => running(other.launch, (program) => useOf(program, "Jaeger", sideOf(other))),
    );
    const compared = (measure: keyof Use, unit: string, key: string, scale = 1) => [
      { label: "Nightdesk", value: own[measure] / scale, unit },
      { label: "Jaeger", value: peer[measure] / scale, unit },
      { label: "Ratio", value: own[measure] / peer[measure], unit: "times", key },
    ];
    return [
      ...compared("rate", "spans per CPU-second", "ingestVsJaeger"),
      ...compared("memory", "MB of peak memory", "memoryVsJaeger", 1e6),
      ...compared("disk", "bytes a span on disk", "diskVsJaeger"),
    ];
  },
};
