import type { Command } from "commander";
import type { DiagnoseOptions } from "./diagnose-run.ts";

export function register(program: Command): void {
  program
    .command("diagnose")
    .description("name the cause of a failure in recorded telemetry")
    .argument("<files...>", "OTLP/JSON lines, plain or gzipped")
    .option("--at <time>", "when the trouble began, such as 2027-01-02T14:05:00Z (default: find it)")
    .option("--topology <file>", 'who calls whom, as {"edges": [["caller", "callee"]]}')
    .option("--config <file>", "take agents' tools, and a model's caps and lookups, from this nightdesk.yaml")
    .option("--html <file>", "also write a self-contained report, with charts, to a new file")
    .option("--json", "print one JSON object, with the evidence")
    .addHelpText(
      "after",
      "\nEnvironment:\n  NIGHTDESK_MODEL  a model to test the diagnosis: google/ID, vertex/ID or openai/ID",
    )
    .action(async (files: string[], options: DiagnoseOptions) => {
      const { diagnoseFiles } = await import("./diagnose-run.ts");
      await diagnoseFiles(files, options);
    });
}
