import type { Check } from "../../connections/connection.ts";
import { messageOf } from "../../core/errors.ts";
import { formatNumber } from "../../core/format.ts";
import { MINUTE } from "../../core/time.ts";
import type { Destination } from "../../observe/destinations.ts";
import { fetchFrom, pipe } from "./dql.ts";
import { catalogueStatement } from "./metrics.ts";
import type { DqlPort } from "./port.ts";
import type { DynatraceSettings } from "./settings.ts";
import { DynatraceFailure } from "./transport.ts";

const LOOK_BACK = 10 * MINUTE;

/** One small query for each table, so that each missing scope is named. */
export async function checkDynatrace(
  port: DqlPort,
  settings: DynatraceSettings,
  now: number,
  destination?: Destination,
): Promise<Check[]> {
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
  return checks;
}
