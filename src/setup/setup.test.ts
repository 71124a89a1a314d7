import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { TOKEN } from "../../test/support/api.ts";
import { nightdesk, scratch } from "../../test/support/cli.ts";
import { listen } from "../../test/support/loopback.ts";
import { startModelServer } from "../../test/support/model-servers.ts";
import { startPayments } from "../../test/support/payments.ts";
import { openStage } from "../../test/support/stage.ts";
import { Client } from "../cli/client.ts";
import { defaultConfig, parseConfig } from "../config/load.ts";
import { examine } from "./doctor.ts";
import { initialise } from "./init.ts";
import { mismatches } from "./mismatches.ts";
import { TEMPLATE } from "./template.ts";

const UNCOMMENTED = TEMPLATE.replace(/^# (?!yaml-language)/gm, "");

test("the file that init writes changes nothing, and each of its examples loads and fits the schema", async () => {
  const file = join(scratch(), "deep", "nightdesk.yaml");
  const { schemaFile } = await initialise(file);
  expect(parseConfig(readFileSync(file, "utf8"), file, {})).toEqual(defaultConfig());
  const everyVariable = new Proxy({}, { get: () => "some-value" });
  expect(parseConfig(UNCOMMENTED, file, everyVariable).prometheus?.scrapeInterval).toBe(15_000);
  const editor = z.fromJSONSchema(JSON.parse(readFileSync(schemaFile, "utf8")));
  expect(editor.safeParse(parse(UNCOMMENTED)).error).toBeUndefined();
  expect(editor.safeParse({ promethues: {} }).success).toBe(false);

  writeFileSync(file, "mine");
  expect(await initialise(file)).toMatchObject({ isNew: false });
  expect(readFileSync(file, "utf8")).toBe("mine");
});

test("a secret is read from a file beside the configuration, however an editor saved it", () => {
  const file = join(scratch(), "nightdesk.yaml");
  writeFileSync(join(file, "../hmac"), "\uFEFFkept-in-a-file\r\n");
  const load = (name: string) => parseConfig(`grafana:\n  secret: \${file:${name}}`, file, {});
  expect(load("hmac")).toMatchObject({ grafana: { secret: "kept-in-a-file" }, secrets: ["kept-in-a-file"] });
  expect(() => load("absent")).toThrow("line 2: cannot read a secret from absent");
});

test("doctor tries the server, the model and all that is declared, and names what to mend", async () => {
  const stage = await openStage({}, [await startPayments("payments", "prod")]);
  await stage.pass(90_000);
  const model = await startModelServer("openai", () => ({ calls: [["submit", { ready: true }]] }));
  const others = await listen(({ url }, response) => response.writeHead(url === "/up" ? 200 : 403).end());
  onTestFinished(others.close);
  const probe = (name: string) => ({
    name,
    kind: "health",
    target: { subject: name === "up" ? "payments" : "a" },
    url: `${others.url}/${name}`,
  });
  const command = [process.execPath, fileURLToPath(new URL("../../test/support/mcp-server.js", import.meta.url))];
  const settings = {
    prometheus: { url: others.url },
    probes: [probe("up"), probe("locked")],
    lookups: { mcp: [{ name: "queues", command, tools: ["depth", "age"] }] },
  };
  const found: string[] = [];
  for await (const { outcome, name, text } of examine({
    config: parseConfig(JSON.stringify(settings), "nightdesk.yaml", {}),
    environment: model.environment,
    clock: stage.now,
    redact: (text) => text,
    url: stage.server.url,
    mustRun: true,
    connect: async () => new Client(stage.server.url, TOKEN),
  })) {
    found.push(`${outcome} ${name}: ${text}`);
  }
  expect(found).toEqual([
    `ok Telemetry: Sent a test span to ${stage.server.url} and read it back.`,
    expect.stringMatching(/^warning Telemetry: The server runs with another configuration/),
    expect.stringMatching(/^warning Telemetry: The target of up, .*`{ subject: "payments", environment: "prod" }`/),
    expect.stringMatching(/^warning Telemetry: The target of locked, .*Nothing called a has sent any/),
    expect.stringMatching(/^ok Model: gemini\S+ answered/),
    "failed Prometheus: It answered 403: the credential in prometheus.headers is missing, wrong or expired.",
    "ok Probe up: It answers 200.",
    "failed Probe locked: It answers 403. Check its headers.",
    "failed MCP queues: It has no tool called age. Mend its `tools`.",
  ]);
  expect((await stage.api.get("/subjects")).items).toMatchObject([{ name: "payments" }, { name: "payments-web" }]);
});

test("a misspelt agent, an undo for another environment and an edit since start-up are each pointed out", async () => {
  const declaring = (limit: string) => {
    const refund = { value: "args.amount", currency: "USD", limits: { value: limit } };
    return {
      agents: [{ name: "refunds", tools: { refund: { ...refund, undo: { http: { url: "http://a.test" } } } } }],
      approvals: ["prod", "production"].map((environment) => ({ environment, people: 2 })),
    };
  };
  const stage = await openStage(declaring("5 USD"));
  const create = (name: string) =>
    nightdesk(["tokens", "create", name, "--agent", name], { NIGHTDESK_URL: stage.server.url, NIGHTDESK_TOKEN: TOKEN });
  expect((await create("refunds")).stderr).not.toContain("No entry");
  expect((await create("refund")).stderr).toContain("No entry under `agents` covers refund,");

  for (const [agent, environment] of [["refund"], ["refunds"], ["refunds", "prod"]]) {
    await stage.api.post("/guard/calls", {
      agent,
      environment,
      callId: `${agent}${environment}`,
      tool: "get",
      args: {},
    });
  }
  await stage.pass(60_000);
  const warnings = async (limit: string) => {
    const config = parseConfig(JSON.stringify(declaring(limit)), "nightdesk.yaml", {});
    return (await mismatches(config, new Client(stage.server.url, TOKEN))).map(({ text }) => text).sort();
  };
  expect(await warnings("5 USD")).toEqual([
    "Calls of refunds (prod) cannot be undone until its entry has `environment: prod`.",
    "No entry under `agents` covers refund, so no declared limit or rule binds it.",
    expect.stringMatching(/^Rule 2 under `approvals` matches no/),
  ]);
  expect(await warnings("6 USD")).toContainEqual(expect.stringContaining("another configuration"));
});

test("with no server, doctor tests the store, and exits 1", async () => {
  const gone = await listen();
  await gone.close();
  const { code, stdout } = await nightdesk(["doctor", "--url", gone.url], {}, scratch());
  expect(stdout).toContain("ok       Telemetry: Wrote a test span to a scratch store and read it back.");
  expect(stdout).toContain(`failed   Telemetry: No server answers at ${gone.url}.`);
  expect(code).toBe(1);
});
