import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratch } from "../../../test/support/cli.ts";
import { parseConfig } from "../../config/load.ts";
import { randomId } from "../../core/digest.ts";
import { createRedactor } from "../../core/redact.ts";
import { readTools } from "../model/read-tools.ts";
import { Probes } from "../probes.ts";
import { Reader } from "../reader.ts";
import { Lookups } from "./lookups.ts";

const SECRET = "queue-key-51c0ffee";

/** The tools that a model gets from this `lookups` section, beside those for telemetry. */
async function toolsFor(section: object, folder = scratch()) {
  const config = parseConfig(JSON.stringify({ lookups: section }), join(folder, "nightdesk.yaml"), {
    QUEUE_KEY: SECRET,
  });
  const lookups = new Lookups(config.lookups, createRedactor(config.secrets));
  onTestFinished(() => lookups.close());
  const reader = new Reader({ source: {}, probes: new Probes([]), lookups, clock: Date.now, newId: randomId });
  const tools = await readTools(reader, { window: { from: 0, to: 1 }, subjects: [] }, async () => {});
  const run = (name: string, input: object) => tools.find((tool) => tool.name === name).run(input);
  return { reader, run, names: tools.map(({ name }) => name).slice(5) };
}

test("nothing is offered that is not declared", async () => {
  expect((await toolsFor({})).names).toEqual([]);
});

test("runbooks are searched by passage, however the files were saved", async () => {
  const folder = scratch();
  mkdirSync(join(folder, "books/db"), { recursive: true });
  const markdown =
    "# Orders\n\nOwned by the shop.\n\n## Pool exhausted\n\nLook for leaks.\n```\n# a comment\n```\n## Disk\nClean up.";
  writeFileSync(join(folder, "books/db/orders.MD"), `\uFEFF${markdown.replaceAll("\n", "\r\n")}`);
  writeFileSync(join(folder, "books/pool.txt"), "pool");
  const { run } = await toolsFor({ runbooks: ["books"] }, folder);
  expect(await run("runbooks", { query: "orders connection POOL", limit: 1 })).toMatchObject({
    cut: expect.any(String),
    items: [
      { file: "db/orders.MD", heading: "Orders > Pool exhausted", text: "Look for leaks.\n```\n# a comment\n```" },
    ],
  });
  expect(await run("runbooks", { query: "kafka" })).toHaveProperty("empty");
  await expect(toolsFor({ runbooks: ["missing"] })).rejects.toThrow("there is no");
});

test("a check gets each value as one word, within its type, and none of Nightdesk's environment", async () => {
  vi.stubEnv("NIGHTDESK_TOKEN", "kept-back");
  onTestFinished(() => void vi.unstubAllEnvs());
  const node = (name: string, code: string, more = {}) => ({
    name,
    description: name,
    command: [process.execPath, "-e", code, "--", ...(more.arguments ? ["{word}", "n={count}"] : [])],
    ...more,
  });
  const typed = { word: { type: "string", pattern: ".*" }, count: { type: "integer", min: 1, max: 9 } };
  const { run } = await toolsFor({
    checks: [
      node("echo", "console.log(JSON.stringify([process.argv.slice(1), process.env.NIGHTDESK_TOKEN]))", {
        arguments: typed,
      }),
      node("broken", "console.error('no route'); process.exit(3)"),
      node("answering", "process.exit(3)", { exitCodes: [0, 3] }),
      node("slow", "setInterval(Date.now, 1000)", { timeout: "100ms" }),
      { name: "absent", description: "absent", command: ["no-such-program"] },
    ],
  });
  const word = "a b; echo $(id) {count}";
  expect(JSON.parse((await run("check_echo", { word, count: 2 })).output)).toEqual([[word, "n=2"], null]);
  expect((await run("check_echo", { word: "--force", count: 2 })).failed).toContain("hyphen");
  expect((await run("check_echo", { word: "a", count: 10 })).failed).toContain("count");
  expect((await run("check_broken", {})).failed).toBe("broken exited with 3: no route");
  expect(await run("check_answering", {})).toMatchObject({ exitCode: 3 });
  expect((await run("check_slow", {})).failed).toContain("took more than");
  expect((await run("check_absent", {})).failed).toContain("ENOENT");
});

test.each([
  [["sh", "-c", "ping {host}"], "a shell would read"],
  [["{host}"], "must be fixed"],
  [["ping", "{other}"], "not declared"],
  ["ping {host}", "expected a list"],
])("the check %o is refused", async (command, message) => {
  const check = { name: "ping", description: "Pings.", command, arguments: { host: { type: "string" } } };
  await expect(toolsFor({ checks: [check] })).rejects.toThrow(message);
});

test("an MCP server gives only its allowed tools, and a dead one gives failed evidence", async () => {
  const command = [process.execPath, fileURLToPath(new URL("../../../test/support/mcp-server.js", import.meta.url))];
  const { reader, run, names } = await toolsFor({
    mcp: [
      { name: "queues", command, env: { QUEUE_KEY: "${QUEUE_KEY}" }, tools: ["depth"] },
      { name: "dead", command: ["no-such-program"], tools: ["status"] },
    ],
  });
  expect(names).toEqual(["mcp_queues_depth", "mcp_dead_status"]);
  expect((await run("mcp_queues_depth", { queue: "payments" })).output).toBe(
    "payments holds 812 messages, read with [redacted]",
  );
  expect(await run("mcp_queues_depth", { queue: "other" })).toEqual({ failed: "no such queue" });
  expect(await run("mcp_dead_status", {})).toHaveProperty("failed");
  const purge = await reader.read("mcp", { server: "queues", tool: "purge" });
  expect(purge.outcome).toEqual({ kind: "failed", reason: "purge is not among the allowed tools" });
});
