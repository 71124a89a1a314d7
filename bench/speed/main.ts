import { spawnSync } from "node:child_process";
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { messageOf } from "../../src/core/errors.ts";
import { formatNumber } from "../../src/core/format.ts";
import { median } from "../../src/core/statistics.ts";
import { type Case, type Figure, roundOf } from "./case.ts";
import { HEADLINE, WIDE } from "./cases.ts";

/** npm run bench -- [--json] [--all] [--rounds N] [CASE...]. docs/performance.md has the method and the figures. */

const CASES = { ...HEADLINE, ...WIDE };

function install(peer: string): void {
  const script = `set -euo pipefail; . .ci/tools.sh; . bench/speed/install/${peer}.sh`;
  if (spawnSync("bash", ["-c", script], { stdio: ["ignore", 2, 2] }).status !== 0) {
    throw new Error(`${peer} could not be installed by bench/speed/install/${peer}.sh.`);
  }
}

/** Prints each figure's median and range, and gives the medians of those that have a key. */
async function run({ peers = [], measure }: Case, count: number): Promise<Record<string, number>> {
  for (const peer of peers) install(peer);
  const rounds: Figure[][] = [];
  while (rounds.length < count) rounds.push(await measure(roundOf(rounds.length)));
  const keyed: Record<string, number> = {};
  for (const [at, { label, unit, key }] of (rounds[0] ?? []).entries()) {
    const values = rounds.map((figures) => figures[at]?.value ?? Number.NaN);
    const range = [Math.min(...values), Math.max(...values)].map(formatNumber).join(" to ");
    console.log(`  ${label}: ${formatNumber(median(values))} ${unit}${count > 1 ? ` (${range})` : ""}`);
    if (key) keyed[key] = Number(median(values).toPrecision(3));
  }
  return keyed;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { json: { type: "boolean" }, all: { type: "boolean" }, rounds: { type: "string", default: "3" } },
});
const names = positionals.length > 0 ? positionals : Object.keys(values.all ? CASES : HEADLINE);
const rounds = Number(values.rounds);
if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds takes a whole number, 1 or more.");

const machine = `${cpus().length} cores of ${cpus()[0]?.model}, ${formatNumber(totalmem() / 2 ** 30)} GiB`;
console.log(`${machine}, Node ${process.version}. Median (and range) of ${rounds}.`);
const ratios: Record<string, number> = {};
for (const name of names) {
  console.log(name);
  try {
    const chosen = CASES[name];
    if (!chosen) throw new Error(`There is no such case. Name one of ${Object.keys(CASES).join(", ")}.`);
    Object.assign(ratios, await run(chosen, rounds));
  } catch (error) {
    console.log(`  Not measured. ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
if (values.json) console.log(JSON.stringify(ratios));
