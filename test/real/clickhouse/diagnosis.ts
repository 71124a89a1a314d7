import { diagnose } from "../../../src/investigate/diagnose.ts";
import { Probes } from "../../../src/investigate/probes.ts";
import { Reader } from "../../../src/investigate/reader.ts";
import { withSelfCheck } from "../../../src/investigate/self-check/self-check.ts";
import type { TelemetryStore } from "../../../src/telemetry/store.ts";

/** Deals the lines of a recording out to the replicas in turn. */
export async function deal(lines: Iterable<string>, replicas: readonly TelemetryStore[]) {
  await Promise.all(
    Array.from(lines, (line, index) =>
      replicas[index % replicas.length].ingest({
        encoding: "json",
        gzip: false,
        authenticated: true,
        body: Buffer.from(line),
      }),
    ),
  );
}

/** As `nightdesk diagnose` makes it, with numbers cut to where the order of a sum no longer shows. */
export async function diagnosisIn(source: TelemetryStore, asked: Parameters<typeof diagnose>[0]) {
  let ids = 0;
  const reader = new Reader({ source, probes: new Probes([]), clock: () => asked.until, newId: () => `e${++ids}` });
  const found = await diagnose(asked, reader, () => {});
  const rounded = (_, value) => (typeof value === "number" ? Number(value.toPrecision(6)) : value);
  return JSON.parse(JSON.stringify(withSelfCheck(found, reader), rounded));
}
