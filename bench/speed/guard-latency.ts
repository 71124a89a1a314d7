import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { quantile } from "../../src/core/statistics.ts";
import { SECOND } from "../../src/core/time.ts";
import { type Case, millisecondsOf } from "./case.ts";
import { GUARDED } from "./guard.ts";
import { CONNECTIONS, confirm, counted, DETECTION, untilDetected } from "./ingest.ts";
import { nightdesk, type Program, running } from "./program.ts";
import { SpanLoad } from "./span-load.ts";

const SECONDS = { warming: 5, measured: 15 };
const SPANS_AT_A_TIME = 50_000;

/** Spans a second, sent as fast as they are taken, for long enough that their rollups have to keep up. */
async function capacityOf(program: Program, load: SpanLoad): Promise<number> {
  const send = async (seconds: number): Promise<void> => {
    for (const end = performance.now() + seconds * SECOND; performance.now() < end; )
      await load.send(SPANS_AT_A_TIME, CONNECTIONS, (body) => program.send("/v1/traces", body));
  };
  await send(SECONDS.warming);
  const before = load.made.spans;
  const ms = await millisecondsOf(() => send(SECONDS.measured));
  await untilDetected(program);
  return (SECOND * (load.made.spans - before)) / ms;
}

export const guardUnderIngest: Case = {
  measure: ({ inTurn }) =>
    running(nightdesk({ ...GUARDED, ...DETECTION }), async (program) => {
      const load = new SpanLoad();
      const rate = (await capacityOf(program, load)) / 2;
      const { port, folder } = program;
      const prober = new Worker(new URL("./prober.js", import.meta.url), { workerData: { port, folder } });
      const probe = async (seconds = SECONDS.measured): Promise<number[]> => {
        prober.postMessage(seconds);
        return (await once(prober, "message"))[0];
      };
      const probeUnderIngest = async (): Promise<number[]> => {
        const stop = new AbortController();
        const [times] = await Promise.all([probe().finally(() => stop.abort()), load.pace(program, rate, stop.signal)]);
        await untilDetected(program);
        return times;
      };
      try {
        await probe(SECONDS.warming);
        const [idle, busy] = await inTurn(probe, probeUnderIngest);
        confirm("Spans in Nightdesk", await counted(program, "steps"), load.made.spans);
        const [idleP99, busyP99] = [quantile(idle, 0.99), quantile(busy, 0.99)];
        return [
          { label: "Half of ingest's capacity", value: rate, unit: "spans a second" },
          { label: "Idle, median", value: quantile(idle, 0.5), unit: "ms" },
          { label: "Idle, p99", value: idleP99, unit: "ms" },
          { label: "Under ingest, median", value: quantile(busy, 0.5), unit: "ms" },
          { label: "Under ingest, p99", value: busyP99, unit: "ms" },
          { label: "Ratio of the p99s", value: busyP99 / idleP99, unit: "times", key: "guardP99UnderIngest" },
        ];
      } finally {
        await prober.terminate();
      }
    }),
};
