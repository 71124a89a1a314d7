#!/usr/bin/env node
import { exitCodeOf, explain } from "./exit.ts";
import { printError } from "./output.ts";
import { programFor } from "./program.ts";

// A reader such as `head` may close the pipe early, which is no fault.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await (await programFor(process.argv[2])).parseAsync();
} catch (error) {
  printError(explain(error));
  process.exitCode = exitCodeOf(error);
}
