import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { TOKEN } from "../../test/support/api.ts";
import { CLI, nightdesk, scratch } from "../../test/support/cli.ts";
import { startPayments } from "../../test/support/payments.ts";
import { BUCKET, openStage } from "../../test/support/stage.ts";
import { MINUTE } from "../core/time.ts";

const NOON = Date.parse("2027-03-01T12:00:00Z");
const MUTED = "detection: {maintenance: [{from: 2027-03-01T12:00:00Z, to: 2027-03-01T13:00:00Z}]}";

function fileOf(name: string, text: string): string {
  const file = join(scratch(), name);
  writeFileSync(file, text);
  return file;
}

const linesOf = (text: string) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("replays a file with a torn last line, calls nothing, and shows what other settings alter", async () => {
  const payments = await startPayments();
  const requests = Array.from({ length: 16 }, (_, index) => {
    payments.failing = index >= 10;
    return Buffer.from(payments.traffic(NOON + index * BUCKET, NOON + (index + 1) * BUCKET).body).toString();
  });
  const file = fileOf("night.jsonl", `${requests.join("\n")}\n{"resourceSpans":[{"res`);
  const config = fileOf(
    "wider.yaml",
    JSON.stringify({ ...payments.declared(), detection: { bucket: "1m" }, incidents: { verifyWithin: "15m" } }),
  );

  const { code, stdout, stderr } = await nightdesk(["replay", file, "--config", config, "--json"]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("line 17: the last line is cut short")]);
  expect(linesOf(stdout)).toMatchObject([
    { type: "incident", subject: "payments", severity: "critical", openedAt: "2027-03-01T12:07:30.000Z" },
    { type: "change", before: { openedAt: "2027-03-01T12:06:30.000Z" }, after: { subject: "payments" } },
  ]);
  expect(payments.releases).toEqual([]);
});

test("a change to one tool's limit alone shows as a change of rulings", async () => {
  const folder = scratch();
  const attributes = Object.entries({
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.agent.name": "refunds",
    "gen_ai.tool.name": "issue_refund",
    "gen_ai.tool.call.arguments": '{"amount": 80}',
  }).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  const times = { startTimeUnixNano: `${NOON}000000`, endTimeUnixNano: `${NOON + 5}000000` };
  const span = { traceId: "a".repeat(32), spanId: "b".repeat(16), name: "execute_tool", ...times, attributes };
  const resource = { attributes: [{ key: "service.name", value: { stringValue: "refunds" } }] };
  const file = fileOf("run.jsonl", JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ spans: [span] }] }] }));
  const limited = (max: number) =>
    `agents: [{name: refunds, tools: {issue_refund: {limits: {arguments: {amount: {max: ${max}}}}}}}]`;
  writeFileSync(join(folder, "nightdesk.yaml"), limited(100));

  const args = [CLI, "replay", file, "--config", fileOf("stricter.yaml", limited(50))];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: folder });
  expect(stdout).toContain("It changes the ruling on 1 tool call.");
});

test("a stored range opens what the server opened, and changes nothing", { timeout: 180_000 }, async () => {
  const payments = await startPayments();
  const stage = await openStage({}, [payments]);
  await stage.pass(5 * MINUTE);
  payments.failing = true;
  await stage.pass(3 * MINUTE, BUCKET);
  const { subject, openedAt, id } = await stage.incident();
  const replay = (...args: string[]) =>
    nightdesk(["replay", "--url", stage.server.url, "--from", "2027-03-01 00:00Z", ...args], {
      NIGHTDESK_TOKEN: TOKEN,
    });

  expect(linesOf((await replay("--json")).stdout)).toMatchObject([{ type: "incident", subject, openedAt }]);
  const { stdout } = await replay("--config", fileOf("muted.yaml", MUTED));
  expect(stdout).toMatch(/^No incidents.*alters 1 incident:\n +gone +\S+ +critical +payments\n$/s);
  expect((await stage.incident()).id).toBe(id);
  await stage.api.post("/maintenance", { from: "2027-03-01T00:00:00Z", for: "1d" });
  expect((await replay()).stdout).toMatch(/^No incidents/);
  await expect(stage.api.post("/replay", { from: "2027-03-02T00:00:00Z" })).rejects.toThrow(/Nothing is stored/);
  const finer = { from: "2027-03-01T00:00:00Z", detection: { bucket: "10s" } };
  await expect(stage.api.post("/replay", finer)).rejects.toThrow(/multiple/);
});

test.for([
  [[], /Name the files/],
  [["a.jsonl", "--from", "1h"], /not files/],
  [["--from", "yesterday"], /--from: expected a time/],
] as const)("refuses replay %j", async ([args, message]) => {
  const { code, stderr } = await nightdesk(["replay", ...args]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
});
