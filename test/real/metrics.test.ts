import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { TOKEN } from "../support/api.ts";
import { scratch, spawnServer } from "../support/cli.ts";
import { findProgram } from "../support/programs.ts";

const RULES = fileURLToPath(new URL("../../deploy/prometheus-rules.yaml", import.meta.url));

function promtool(args: string[], input?: string) {
  const { status, stdout, stderr } = spawnSync(findProgram("promtool", "prometheus"), args, { input });
  expect(status, `${stdout}${stderr}`).toBe(0);
}

test("promtool accepts the metrics, which have all that the rules read, and SIGTERM ends readiness first", async () => {
  const config = join(scratch(), "nightdesk.yaml");
  writeFileSync(config, "health: { drainDelay: 1h }");
  const { url, api, stop } = await spawnServer(scratch(), ["--config", config]);
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  await fetch(`${url}/v1/traces`, { method: "POST", headers, body: "{}" });
  await api.post("/guard/calls", { agent: "a-name-from-outside", callId: "1", tool: "look_up", args: {} });
  const text = await (await fetch(`${url}/metrics`, { headers })).text();
  promtool(["check", "metrics"], text);
  expect(text).toContain('nightdesk_guard_decisions_total{decision="allow"} 1');
  expect(text).not.toContain("a-name-from-outside");
  for (const [name] of readFileSync(RULES, "utf8").matchAll(/nightdesk_\w+/g)) expect(text).toContain(`\n${name}`);

  void stop();
  await expect
    .poll(async () => (await fetch(`${url}/health`)).json(), { timeout: 20_000 })
    .toEqual({ status: "draining" });
  expect((await api.get("/incidents")).items).toEqual([]);
});

test("the example rules are quiet while one replica is ready, and fire when none is", () => {
  const file = join(scratch(), "test.yaml");
  const ready = (instance, values) => ({ series: `nightdesk_ready{job="nightdesk",instance="${instance}"}`, values });
  const down = {
    exp_labels: { severity: "critical" },
    exp_annotations: { summary: "No replica of Nightdesk is ready, so nothing is being watched." },
  };
  const at = (eval_time, exp_alerts) => ({ eval_time, alertname: "NightdeskDown", exp_alerts });
  const input_series = [ready("a", "0x20"), ready("b", "1x10 0x10")];
  const tests = [{ interval: "1m", input_series, alert_rule_test: [at("10m", []), at("15m", [down])] }];
  writeFileSync(file, JSON.stringify({ rule_files: [RULES], tests }));
  promtool(["test", "rules", file]);
});
