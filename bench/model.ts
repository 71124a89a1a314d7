import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";
import type { Diagnosis } from "../src/investigate/diagnosis.ts";
import { describeReview } from "../src/investigate/model/review.ts";

/** Compares top-1 accuracy with and without NIGHTDESK_MODEL, on labelled recordings. See docs/models.md. */

interface Labelled {
  readonly id: string;
  readonly onset: string;
  readonly service?: string;
}

const CLI = fileURLToPath(new URL("../src/cli/main.js", import.meta.url));
const { values, positionals: folders } = parseArgs({
  allowPositionals: true,
  options: { each: { type: "string", default: "2" }, config: { type: "string" } },
});
if (!process.env.NIGHTDESK_MODEL || folders.length === 0) {
  throw new Error("Usage: NIGHTDESK_MODEL=… node dist/bench/model.js [--each N] [--config FILE] FOLDER...");
}

async function diagnose(folder: string, { id, onset }: Labelled, model: string | undefined): Promise<Diagnosis> {
  const topology = join(folder, "topology.json");
  const args = [
    ...[CLI, "diagnose", join(folder, id, "telemetry.otlp.jsonl.gz"), "--at", onset, "--json"],
    ...(existsSync(topology) ? ["--topology", topology] : []),
    ...(values.config ? ["--config", values.config] : []),
  ];
  const options = { env: { ...process.env, NIGHTDESK_MODEL: model }, maxBuffer: 2 ** 30 };
  return JSON.parse((await promisify(execFile)(process.execPath, args, options)).stdout);
}

const right = { cases: 0, without: 0, with: 0 };
for (const folder of folders) {
  const lines = readFileSync(join(folder, "truth.jsonl"), "utf8").trim().split("\n");
  const faults = lines.map((line): Labelled => JSON.parse(line)).filter(({ service }) => service);
  for (const fault of faults.slice(0, Number(values.each))) {
    const computed = await diagnose(folder, fault, "");
    const reviewed = await diagnose(folder, fault, process.env.NIGHTDESK_MODEL);
    right.cases += 1;
    right.without += Number(computed.suspects[0]?.subject === fault.service);
    right.with += Number(reviewed.suspects[0]?.subject === fault.service);
    console.log(`${fault.id}  ${reviewed.review && describeReview(reviewed.review)}`);
  }
}
console.log(`Top-1 of ${right.cases}: ${right.without} without the model, ${right.with} with it.`);
