import { execFile } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../support/programs.ts";

// Its own tests run against the built server and Google's ADK.
test.concurrent.each([
  ["ruff check", "All checks passed"],
  ["ruff format --check", "already formatted"],
  ["mypy", "Success"],
  ["pytest -q", " passed"],
])("clients/python passes %s", async (command, success) => {
  const options = {
    cwd: new URL("../../clients/python", import.meta.url),
    env: { PATH: dirname(process.execPath) + delimiter + process.env.PATH },
  };
  const python = findProgram("nightdesk-python", "python-client");
  const { failed, output } = await new Promise((resolve) => {
    execFile(python, ["-m", ...command.split(" ")], options, (error, stdout, stderr) =>
      resolve({ failed: error !== null, output: stdout + stderr }),
    );
  });
  expect(failed, output).toBe(false);
  expect(output).toContain(success);
});
