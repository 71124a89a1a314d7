import { setTimeout as sleep } from "node:timers/promises";
import { ceilTo, MINUTE, SECOND, toInstant } from "../../src/core/time.ts";
import type { Series } from "../../src/sources/source.ts";
import { startClickHouse, type TestClickHouse } from "../../test/support/clickhouse.ts";
import type { Case, Figure } from "./case.ts";
import { diagnosisMs, outageEnd, storeOutage } from "./history.ts";
import { confirm } from "./ingest.ts";
import { cpuSecondsOf, nightdesk, type Program, running } from "./program.ts";
import { SERVICES } from "./shop.ts";
import { SpanLoad } from "./span-load.ts";

const BUCKET_MS = 30 * SECOND;
const USUAL = { spansPerSecond: 1000, stretches: 3 };
/** A pass looks five minutes back, so those are filled first. */
const BUCKETS = { filling: 10, measured: 3 };
const DIAGNOSES = { warming: 2, measured: 5 };
const CONNECTIONS = 64;

interface Sides {
  readonly program: Program;
  readonly engine: TestClickHouse;
  readonly url: string;
}

/** CPU seconds, of Nightdesk and of the engine. */
class Cost {
  own = 0;
  engine = 0;

  async add({ program, engine }: Sides, work: () => Promise<unknown>): Promise<void> {
    const before = cpuSecondsOf(engine.pid());
    this.own += await program.cpuSecondsOf(work);
    this.engine += cpuSecondsOf(engine.pid()) - before;
  }

  figures(label: string, scale: number, unit: string): Figure[] {
    return [
      { label: `${label}: Nightdesk`, value: this.own * scale, unit },
      { label: `${label}: ClickHouse`, value: this.engine * scale, unit },
    ];
  }
}

async function withBoth(work: (sides: Sides) => Promise<Figure[]>): Promise<Figure[]> {
  const engine = await startClickHouse();
  const url = engine.newDatabase();
  const launcher = nightdesk({}, { env: { NIGHTDESK_CLICKHOUSE_URL: url } });
  return running(launcher, (program) => work({ program, engine, url })).finally(engine.close);
}

async function numberFrom({ engine, url }: Sides, sql: string): Promise<number> {
  return Number((await engine.query(url, sql))[0]?.[0]);
}

/** The first read of a bucket computes the rollups of all its subjects. */
async function spansCounted(program: Program, subject: string, from: number, to: number): Promise<number> {
  const query = { subject, environment: "production", family: "steps", detail: "" };
  const body = JSON.stringify({ ...query, from: toInstant(from), to: toInstant(to) });
  const items: Series[] = JSON.parse(await program.send("/api/v1/reads/series", body)).result.items;
  return items.flatMap(({ values }) => values.count).reduce((sum: number, count) => sum + (count ?? 0), 0);
}

/** The spans are dated ahead, where detection does not yet read, so that storing and rolling up are timed apart. */
async function spanCosts(sides: Sides, spansPerSecond: number): Promise<Figure[]> {
  const { program } = sides;
  const start = ceilTo(Date.now() + 40 * MINUTE, BUCKET_MS);
  let bucket = start;
  const load = new SpanLoad(undefined, () => bucket + 5 * SECOND + Math.random() * 20 * SECOND);
  const [storing, passing] = [new Cost(), new Cost()];
  let counted = 0;
  for (let index = 0; index < BUCKETS.filling + BUCKETS.measured; index++, bucket += BUCKET_MS) {
    await storing.add(sides, async () => {
      await load.send((spansPerSecond * BUCKET_MS) / SECOND, CONNECTIONS, (body) => program.send("/v1/traces", body));
      while (await numberFrom(sides, "SELECT count() FROM system.merges")) await sleep(250);
    });
    const pass = (): Promise<number> => spansCounted(program, SERVICES[0] ?? "", bucket, bucket + BUCKET_MS);
    await (index < BUCKETS.filling ? pass() : passing.add(sides, pass));
  }
  for (const subject of SERVICES) counted += await spansCounted(program, subject, start, bucket);
  const { spans } = load.made;
  confirm("Spans counted", counted, spans);
  const bytes = await numberFrom(sides, "SELECT sum(bytes_on_disk) FROM system.parts WHERE active");
  const size = `${spansPerSecond} spans/s`;
  const inPasses = (spans * BUCKETS.measured) / (BUCKETS.filling + BUCKETS.measured);
  return [
    ...storing.figures(`${size}, storing`, 1e6 / spans, "µs a span"),
    ...passing.figures(`${size}, rolling up`, 1e6 / inPasses, "µs a span"),
    ...passing.figures(`${size}, the pass over a bucket`, SECOND / BUCKETS.measured, "ms"),
    { label: `${size}, disk`, value: bytes / spans, unit: "bytes a span" },
    { label: `${size}, Nightdesk's peak memory`, value: program.memoryBytes("peak") / 1e6, unit: "MB" },
  ];
}

async function diagnosisCosts(sides: Sides, stretches: number): Promise<Figure[]> {
  const report = await storeOutage(sides.program, stretches, outageEnd());
  const cost = new Cost();
  for (let index = 0; index < DIAGNOSES.warming + DIAGNOSES.measured; index++) {
    const diagnosis = (): Promise<number> => diagnosisMs(sides.program, report);
    await (index < DIAGNOSES.warming ? diagnosis() : cost.add(sides, diagnosis));
  }
  return cost.figures(`A diagnosis, ${stretches / 2} hours stored`, SECOND / DIAGNOSES.measured, "ms");
}

/** The CPU time that each side spends, at the usual size and at ten times it. */
function atBothSizes(costs: (sides: Sides, size: number) => Promise<Figure[]>, usual: number): Case {
  return {
    async measure({ inTurn }) {
      const at = (size: number) => () => withBoth((sides) => costs(sides, size));
      return (await inTurn(at(usual), at(10 * usual))).flat();
    },
  };
}

export const clickHouseSpans: Case = atBothSizes(spanCosts, USUAL.spansPerSecond);
export const clickHouseDiagnosis: Case = atBothSizes(diagnosisCosts, USUAL.stretches);
