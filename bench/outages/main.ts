import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { figures, misses, type Result, runCase } from "./score.ts";
import { writeSuite } from "./suite.ts";

interface Flags {
  readonly seed: number;
  readonly sets: readonly string[];
}

function parseSeed(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("A seed is a whole number.");
  return Number(text);
}

function printRow(label: string, cells: readonly string[]): void {
  console.log(label.padEnd(14) + cells.map((cell) => cell.padStart(12)).join(""));
}

function report(results: readonly Result[]): void {
  printRow("set", Object.keys(figures(results)));
  for (const name of new Set(results.map(({ set }) => set))) {
    printRow(name, Object.values(figures(results.filter(({ set }) => set === name))));
  }
  printRow("total", Object.values(figures(results)));

  console.log();
  printRow("confidence", ["cases", "top1", "top3", "class"]);
  for (const level of ["high", "medium", "low", "inconclusive"]) {
    const atLevel = results.filter(({ diagnosis }) => diagnosis?.confidence === level);
    printRow(level, Object.values(figures(atLevel)).slice(0, 4));
  }

  for (const result of results) {
    const wrong = misses(result);
    if (wrong.length === 0) continue;
    const causes = result.truth.map(({ strength, fault, subject }) => `${strength} ${fault} in ${subject}`);
    console.log(`\n${result.set}/${result.id}: ${causes.join(" and ") || "healthy"}\n  ${wrong.join("\n  ")}`);
  }
}

const program = new Command("outages");

function suiteCommand(usage: string, description: string): Command {
  return program
    .command(usage)
    .description(description)
    .option("--seed <number>", "which suite to generate", parseSeed, 1)
    .option("--sets <names...>", "only these sets", []);
}

suiteCommand("write <directory>", "write a suite of labelled recordings").action(
  async (directory: string, { seed, sets }: Flags) => {
    console.log(`Wrote ${(await writeSuite(directory, seed, sets)).length} cases to ${directory}`);
  },
);

suiteCommand("accuracy", "score the built command line on a generated suite").action(async ({ seed, sets }: Flags) => {
  const directory = await mkdtemp(join(tmpdir(), "nightdesk-accuracy-"));
  try {
    const cases = await writeSuite(directory, seed, sets);
    const results: Result[] = [];
    for (const written of cases) {
      if (process.stderr.isTTY) process.stderr.write(`Scoring ${results.length + 1} of ${cases.length}\r`);
      results.push(await runCase(written));
    }
    report(results);
  } finally {
    await rm(directory, { recursive: true });
  }
});

await program.parseAsync();
