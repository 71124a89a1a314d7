import type { Command } from "commander";
import { Refusal } from "../core/errors.ts";
import { remoteCommand } from "./remote.ts";
import type { FileReplayOptions } from "./replay-files.ts";
import type { RangeReplayOptions } from "./replay-range.ts";

export function register(program: Command): void {
  remoteCommand(program, "replay", "show what would have paged, and what the guard would have stopped")
    .argument("[files...]", "OTLP/JSON lines, plain or gzipped")
    .option("--baseline <file>", "learn from this known-good recording alone")
    .option("--topology <file>", 'who calls whom, as {"edges": [["caller", "callee"]]}')
    .option("--from <time>", "replay what a server has stored since this time, or for this long, such as 24h")
    .option("--to <time>", "and up to this time (default: now)")
    .option("--config <file>", "try the settings in this file, and show what they alter")
    .action(async (files: string[], options: FileReplayOptions & Partial<RangeReplayOptions>) => {
      const { from, to, url, baseline, topology } = options;
      if (files.length > 0) {
        if (from ?? to ?? url)
          throw new Refusal("invalid", "--from, --to and --url are for a server's data, not files.");
        return (await import("./replay-files.ts")).replayFiles(files, options);
      }
      if (from === undefined)
        throw new Refusal("invalid", "Name the files to replay, or give --from for a server's data.");
      if (baseline ?? topology) throw new Refusal("invalid", "--baseline and --topology are for files, not --from.");
      return (await import("./replay-range.ts")).replayRange({ ...options, from });
    });
}
