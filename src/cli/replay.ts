import type { Command } from "commander";
import type { ReplayCommandOptions } from "./replay-run.ts";

export function register(program: Command): void {
  program
    .command("replay")
    .description("Show what would have paged, and what the guard would have stopped. Changes nothing.")
    .argument("<files...>", "OTLP/JSON lines, plain or gzipped")
    .option("--baseline <file>", "a known-good recording to learn from")
    .option("--topology <file>", 'who calls whom, as {"edges": [["caller", "callee"]]}')
    .option("--config <file>", "use the settings in this nightdesk.yaml")
    .option("--json", "print a JSON line for each incident and each tool call")
    .action(async (files: string[], options: ReplayCommandOptions) => {
      const { replayFiles } = await import("./replay-run.ts");
      await replayFiles(files, options);
    });
}
