import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { z } from "zod";
import { MINUTE, SECOND, toMs } from "../../src/core/time.ts";
import type { WrittenCase } from "./suite.ts";

const diagnosisSchema = z.object({
  confidence: z.string(),
  faultClass: z.string(),
  suspects: z.array(z.object({ subject: z.string() })),
});
const lineSchema = z.looseObject({ type: z.string() });
const incidentSchema = z.object({ subject: z.string(), openedAt: z.string(), severity: z.string().optional() });

type Incident = z.infer<typeof incidentSchema>;

export interface Result extends WrittenCase {
  /** Undefined for a healthy recording. */
  readonly diagnosis: z.infer<typeof diagnosisSchema> | undefined;
  /** Opened after the onset, earliest first. */
  readonly incidents: readonly Incident[];
  readonly falseIncidents: readonly Incident[];
}

/** An incident may be stamped with the start of the time bucket that holds the onset. */
const ONSET_SLACK = MINUTE;

async function nightdesk(command: string, { recording, topology }: WrittenCase, ...flags: string[]): Promise<string> {
  const cli = createRequire(import.meta.url).resolve("#dist/src/cli/main.js");
  const args = [cli, command, recording, "--json", ...flags, ...(topology ? ["--topology", topology] : [])];
  return (await promisify(execFile)(process.execPath, args, { maxBuffer: 2 ** 28 })).stdout;
}

/** Runs the built command line on one case, with default settings. */
export async function runCase(written: WrittenCase): Promise<Result> {
  const onset = written.truth[0]?.onset;
  const [diagnosed, replayed] = await Promise.all([
    onset && nightdesk("diagnose", written, "--at", onset),
    nightdesk("replay", written),
  ]);
  const opened = replayed
    .split("\n")
    .filter(Boolean)
    .map((line) => lineSchema.parse(JSON.parse(line)))
    .filter(({ type }) => type === "incident")
    .map((line) => incidentSchema.parse(line))
    .sort((a, b) => toMs(a.openedAt) - toMs(b.openedAt));
  const isTrue = ({ openedAt }: Incident): boolean =>
    onset !== undefined && toMs(openedAt) >= toMs(onset) - ONSET_SLACK;
  return {
    ...written,
    diagnosis: diagnosed ? diagnosisSchema.parse(JSON.parse(diagnosed)) : undefined,
    incidents: opened.filter(isTrue),
    falseIncidents: opened.filter((incident) => !isTrue(incident)),
  };
}

/** With two causes, each may push the other down one place. */
function isInTop({ truth, diagnosis }: Result, places: number): boolean {
  const top = diagnosis?.suspects.slice(0, places + truth.length - 1) ?? [];
  return truth.every((cause) => top.some(({ subject }) => subject === cause.subject));
}

function hasRightClass({ truth, diagnosis }: Result): boolean {
  return truth.some(
    ({ subject, faultClass }) => subject === diagnosis?.suspects[0]?.subject && faultClass === diagnosis.faultClass,
  );
}

function isNamed({ truth, incidents }: Result): boolean {
  return truth.every((cause) => incidents.slice(0, truth.length).some(({ subject }) => subject === cause.subject));
}

function mean(results: readonly Result[], measure: (result: Result) => number | boolean): string {
  const sum = results.reduce((total, result) => total + Number(measure(result)), 0);
  return results.length > 0 ? (sum / results.length).toFixed(2) : "-";
}

export function figures(results: readonly Result[]): Record<string, string> {
  const faulty = results.filter(({ truth }) => truth.length > 0);
  const caught = faulty.filter(({ incidents }) => incidents.length > 0);
  const delays = caught
    .flatMap(({ truth: [cause], incidents: [first] }) =>
      cause && first ? toMs(first.openedAt) - toMs(cause.onset) : [],
    )
    .sort((a, b) => a - b);
  const delay = delays[Math.floor(delays.length / 2)];
  return {
    cases: String(results.length),
    top1: mean(faulty, (result) => isInTop(result, 1)),
    top3: mean(faulty, (result) => isInTop(result, 3)),
    class: mean(faulty, hasRightClass),
    caught: mean(faulty, ({ incidents }) => incidents.length > 0),
    named: mean(faulty, isNamed),
    false: mean(results, ({ falseIncidents }) => falseIncidents.length > 0),
    "false-paged": mean(results, ({ falseIncidents }) => falseIncidents.some(({ severity }) => severity !== "low")),
    pages: mean(caught, ({ incidents, truth }) => incidents.length / truth.length),
    delay: delay === undefined ? "-" : `${Math.round(delay / SECOND)}s`,
  };
}

/** Each way in which the product was wrong on this case. */
export function misses(result: Result): string[] {
  const { truth, diagnosis, incidents, falseIncidents } = result;
  const found: string[] = [];
  const list = (items: readonly Incident[]): string =>
    items
      .slice(0, 4)
      .map(({ subject, openedAt, severity }) => `${subject} (${severity}, ${openedAt})`)
      .join(", ");
  if (diagnosis) {
    const ranked = diagnosis.suspects.slice(0, 3).map(({ subject }) => subject);
    if (!isInTop(result, 1)) found.push(`ranked ${ranked.join(", ") || "no one"} (${diagnosis.confidence})`);
    else if (!hasRightClass(result)) found.push(`classed as ${diagnosis.faultClass}`);
    if (incidents.length === 0) found.push("not caught");
    else if (!isNamed(result) || incidents.length > truth.length)
      found.push(`opened ${incidents.length}: ${list(incidents)}`);
  }
  if (falseIncidents.length > 0) found.push(`opened ${falseIncidents.length} for nothing: ${list(falseIncidents)}`);
  return found;
}
