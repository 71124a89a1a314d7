import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { generateOutage, type OutageOptions } from "../../bench/outages/generate.ts";
import { nightdesk, scratch } from "../../test/support/cli.ts";
import { SECOND, toMs } from "../core/time.ts";

function record(options: OutageOptions) {
  const { lines, truth, topology } = generateOutage({ minutes: 12, faultMinutes: 3, ...options });
  const folder = scratch();
  const [file, edges] = [join(folder, "telemetry.jsonl"), join(folder, "topology.json")];
  writeFileSync(file, [...lines].join("\n"));
  writeFileSync(edges, JSON.stringify(topology));
  return { file, edges, cause: truth[0] ?? { subject: "", onset: "" } };
}

test("it names one database behind forty services, which only client spans show, and finds the onset", async () => {
  const { file, cause } = record({ seed: 3, services: 60, faults: ["failing-database"], signals: ["traces"] });
  const answer = JSON.parse((await nightdesk(["diagnose", file, "--json"])).stdout);
  expect(answer).toMatchObject({ confidence: "high", faultClass: "errors" });
  expect(answer.suspects[0].subject).toBe(cause.subject);
  expect(Math.abs(toMs(answer.onsetAt) - toMs(cause.onset))).toBeLessThanOrEqual(30 * SECOND);
  const kept = answer.evidence.map(({ id }: { id: string }) => id);
  expect(kept).toEqual(expect.arrayContaining(answer.suspects[0].claims[0].evidence));
});

test("it explains itself in text, from Prometheus metrics and a topology", async () => {
  const metrics = { style: "prometheus", intervalMs: 30 * SECOND } as const;
  const { file, edges, cause } = record({ seed: 5, faults: ["cpu-hog"], signals: ["metrics"], metrics });
  const report = `${file}.html`;
  const { code, stdout } = await nightdesk([
    "diagnose",
    file,
    "--at",
    cause.onset,
    "--topology",
    edges,
    "--html",
    report,
  ]);
  expect(code).toBe(0);
  expect(stdout).toContain(`Cause       ${cause.subject} (production)\nFault       cpu-saturation\n`);
  expect(stdout).toContain(`  - container_cpu_usage_seconds_total of ${cause.subject} rose from `);
  expect(stdout).toContain("Ruled out\n");
  expect(readFileSync(report, "utf8")).toMatch(
    /container_cpu_usage_seconds_total of .*\n<figure>[\s\S]*class="line" d="M[\d.]+ [\d.]+h0L/,
  );
  expect(await nightdesk(["diagnose", file, "--html", file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("exists"),
  });
});

test("with bare gauges and no graph it still finds the slow callee, and does not claim high confidence", async () => {
  const metrics = { style: "terse", intervalMs: 5 * SECOND } as const;
  const { file, cause } = record({ seed: 7, faults: ["network-delay"], signals: ["metrics"], metrics });
  const answer = JSON.parse((await nightdesk(["diagnose", file, "--at", cause.onset, "--json"])).stdout);
  expect([answer.suspects[0].subject, answer.confidence]).toEqual([cause.subject, "medium"]);

  const outside = await nightdesk(["diagnose", file, "--at", "2001-01-01T00:00:00Z"]);
  expect(outside).toMatchObject({ code: 0, stdout: expect.stringContaining("is outside the recording") });
  const vague = await nightdesk(["diagnose", file, "--at", "last night"]);
  expect(vague).toMatchObject({ code: 1, stderr: expect.stringContaining("--at") });
});
