import { setTimeout as sleep } from "node:timers/promises";
import type { Check } from "../../connections/connection.ts";
import { messageOf } from "../../core/errors.ts";
import { formatDuration, formatNumber } from "../../core/format.ts";
import { type Clock, MINUTE, SECOND } from "../../core/time.ts";
import type { Destination } from "../../observe/destinations.ts";
import { fetchFrom, pipe, quoted } from "./dql.ts";
import { catalogueStatement } from "./metrics.ts";
import type { DqlPort } from "./port.ts";
import type { DynatraceSettings } from "./settings.ts";
import { DynatraceFailure } from "./transport.ts";

const LOOK_BACK = 10 * MINUTE;
const READ_BACK_PAUSE = 10 * SECOND;

/** One small query for each table, so that each missing scope is named. */
export async function checkDynatrace(
  port: DqlPort,
  settings: DynatraceSettings,
  clock: Clock,
  destination?: Destination,
): Promise<Check[]> {
  const now = clock();
  const sample = (table: string): string =>
    pipe(fetchFrom(table, { from: now - LOOK_BACK, to: now }, settings), "limit 1");
  const reads = {
    spans: sample("spans"),
    logs: sample("logs"),
    events: sample("events"),
    ...(settings.problems && { problems: sample("dt.davis.problems") }),
    ...(settings.metrics?.length !== 0 && { "the list of metrics": catalogueStatement(settings.metrics) }),
  };
  const checks: Check[] = [];
  for (const [what, statement] of Object.entries(reads)) {
    try {
      const { records, scannedBytes } = await port.run(statement);
      const none = `No spans arrived in the last 10 minutes${settings.filter ? " that match dynatrace.filter" : ""}.`;
      if (what === "spans" && records.length === 0) checks.push({ outcome: "warning", text: none });
      else checks.push({ outcome: "ok", text: `Read ${what}, scanning ${formatNumber(scannedBytes / 1e6)} MB.` });
    } catch (error) {
      checks.push({ outcome: "failed", text: `Could not read ${what}. ${messageOf(error)}` });
      if (!(error instanceof DynatraceFailure) || error.kind !== "refused") return checks;
    }
  }
  for (const signal of destination ? (["traces", "metrics", "logs"] as const) : []) {
    const problem = await destination?.send(signal, new Uint8Array()).catch(messageOf);
    const text = problem
      ? `${problem} dynatrace.ingestToken needs the scope to ingest ${signal}.`
      : `May export ${signal}.`;
    checks.push({ outcome: problem ? "failed" : "ok", text });
  }
  if (!destination || checks.some(({ outcome }) => outcome === "failed")) return checks;
  return [...checks, await readBack(port, settings, clock, destination)];
}

/** It also shows whether `lag` is long enough. */
async function readBack(
  port: DqlPort,
  { budget, lag }: DynatraceSettings,
  clock: Clock,
  destination: Destination,
): Promise<Check> {
  const { sendTestSpan } = await import("../../setup/test-span.ts");
  const sent = clock();
  const traceId = await sendTestSpan(destination, sent);
  const window = { from: sent - SECOND, to: sent + SECOND };
  const statement = pipe(fetchFrom("spans", window, { budget }), `filter trace.id == toUid(${quoted(traceId)})`);
  while ((await port.run(statement)).records.length === 0) {
    if (clock() - sent >= lag) {
      return {
        outcome: "failed",
        text: `A test span was not readable after ${formatDuration(lag)}. Raise dynatrace.lag.`,
      };
    }
    await sleep(Math.min(READ_BACK_PAUSE, lag));
  }
  return { outcome: "ok", text: `Sent a test span and read it back by DQL within ${formatDuration(clock() - sent)}.` };
}
