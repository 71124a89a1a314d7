import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { guardedAgent } from "../../test/support/agents.ts";
import { TOKEN } from "../../test/support/api.ts";
import { nightdesk, scratch } from "../../test/support/cli.ts";
import { listen } from "../../test/support/loopback.ts";
import { logs } from "../../test/support/otlp.ts";
import { BAD, startPayments } from "../../test/support/payments.ts";
import { INGEST_TOKEN, openStage } from "../../test/support/stage.ts";
import { MINUTE } from "../core/time.ts";

// A whole server and several commands, on a machine that may be busy.
vi.setConfig({ testTimeout: 180_000 });

/** Each has a shape that no pattern knows, and begins with a mark that shows even a part of it. */
const secret = (name: string): string => `zqx${name}`.padEnd(32, "w");
const PLANTED = /zqx\w{9,}/g;

test("planted secrets leave by no log, export, message or error", async () => {
  const exits = new Map<string, string>();
  const note = (exit: string, output: string) => exits.set(exit, `${exits.get(exit) ?? ""}\n${output}`);

  // Every vendor refuses, and quotes the credentials that it was sent. One pads them so that a cut falls inside.
  const vendor = await listen(async (request, response) => {
    const [name, body] = [request.url.split("/")[1], await text(request)];
    note(name, name === "pagerduty" ? body.replace(/"routing_key":"\w+"/, "") : body);
    const heard = `${request.url} ${Object.values(request.headers).join(" ")} ${body}`.match(PLANTED)?.join(" ");
    const message = `${name === "action" ? "no ".repeat(55) : ""}refused ${heard}`;
    const isListener = ["webhook", "otlp"].includes(name);
    response.writeHead(isListener ? 200 : 400, { "content-type": "application/json" });
    response.end(JSON.stringify({ error: name === "prometheus" ? message : { message }, message }));
  });
  onTestFinished(vendor.close);
  const at = (name: string) => `${vendor.url}/${name}`;
  const payments = await startPayments();
  const http = { url: `${at("action")}?api_key=${secret("Query")}`, headers: { "X-Auth": secret("Header") } };
  const undo = { arguments: { note: "args.password" }, http: { url: at("undo"), body: { password: "{note}" } } };
  const config = {
    ...payments.declared({ http: { ...http, body: { version: "{version}" } } }),
    drills: [{ name: "drill", title: "A drill", http }],
    agents: [
      { name: "refunds", tools: { refund: { undo } }, rules: [{ name: "all", when: "true", decision: "hold" }] },
    ],
    prometheus: { url: at("prometheus"), headers: { Authorization: `Custom ${secret("Prometheus")}` }, detect: false },
    export: { url: at("otlp"), headers: { "api-key": secret("Export") } },
    notifications: {
      gather: "0s",
      pagerduty: { url: at("pagerduty") },
      default: { pagerduty: secret("Routing"), webhook: { url: at("webhook"), secret: secret("Signing") } },
    },
  };
  const environment = { NIGHTDESK_MODEL: "openai/any", OPENAI_BASE_URL: at("model"), OPENAI_API_KEY: secret("Model") };
  const service = { service: "payments" };
  const leaky = {
    traffic: (time: number) =>
      logs(
        ...Array.from({ length: payments.version === BAD ? 20 : 0 }, (_, index) => ({
          ...{ ...service, time: time + index, severity: 17 },
          body: `cannot reach postgres://app:${secret("Logged")}@db/shop with ${secret("Header")}`,
        })),
      ),
  };
  const stage = await openStage(config, [payments, leaky], environment);
  onTestFinished(() => void stage.errors.splice(0));
  const agent = await guardedAgent(stage);
  const answer = async (exit: string, method: string, path: string, body?: object) =>
    note(exit, await (await stage.api.send(method, path, body)).text());

  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  const { id, approvals } = await stage.incident();
  await stage.decide(approvals.at(-1), "approve", { note: `mind ${secret("Model")}` });
  const args = { password: secret("Argument"), login: { api_key: secret("Nested") }, copy: secret("Export") };
  await agent.ask("refund", args, { request: `use token=${secret("Request")}` });
  await answer("API errors", "POST", "/drills/drill");
  await answer("API errors", "GET", `/incidents/${secret("Signing")}`);
  await answer("API errors", "POST", "/guard/calls", { [secret("Routing")]: TOKEN });
  await answer("postmortem", "GET", `/incidents/${id}/postmortem?format=md`);
  await answer("postmortem", "GET", `/incidents/${id}/postmortem?format=html`);
  await answer("own trace", "GET", `/incidents/${id}/trace`);
  await answer("integrations", "GET", "/integrations");
  await answer("audit list", "GET", "/audit?all=true");
  await answer("audit export", "POST", "/audit/export");
  await answer("ledger export", "GET", "/ledger.csv");
  const window = { subject: "payments", from: "2027-03-01T12:00:00Z", to: "2027-03-01T13:00:00Z" };
  for (const [name, input] of Object.entries({ logs: window, get_timeline: { id }, get_incident: { id } })) {
    const reply = await fetch(`${stage.server.url}/api/v1/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${TOKEN}`,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } }),
    });
    note("MCP", await reply.text());
  }
  // A backup holds telemetry and arguments as they were sent, and none of Nightdesk's own credentials.
  const backup = gunzipSync(await (await stage.api.send("POST", "/backups")).arrayBuffer()).toString("latin1");
  const own = [secret("Prometheus"), secret("Query"), secret("Routing"), secret("Signing"), TOKEN, agent.secret];
  expect(own.filter((one) => backup.includes(one))).toEqual([]);

  const closed = await listen();
  await closed.close();
  const folder = scratch();
  writeFileSync(join(folder, "broken.yaml"), `dynatrace: { token: ${secret("Yaml")}, url: ${secret("Yaml")} }`);
  const serve = ["serve", "--port", "0", "--data-dir", join(folder, "data")];
  for (const [more, env] of [
    [["--config", "broken.yaml"], {}],
    [[], { NIGHTDESK_DATABASE_URL: `postgres://app:${secret("Postgres")}@127.0.0.1:${closed.port}/db` }],
    [[], { NIGHTDESK_CLICKHOUSE_URL: `http://app:${secret("ClickHouse")}@127.0.0.1:${closed.port}/db` }],
  ] as const) {
    const { code, stdout, stderr } = await nightdesk([...serve, ...more], env, folder);
    expect([code > 0, stderr]).toEqual([true, expect.stringMatching(/dynatrace.url|PostgreSQL|ClickHouse/)]);
    note("start-up errors", stdout + stderr);
  }
  const hasArrived = () => /approval/.test(exits.get("otlp")) && /refund/.test(exits.get("webhook"));
  await expect.poll(() => hasArrived() && exits.has("pagerduty"), { timeout: 45_000 }).toBe(true);
  await stage.restart({});
  note("log", stage.errors.splice(0).join("\n"));

  const leaksIn = (output: string) => [
    ...new Set(output.match(PLANTED)),
    ...[TOKEN, INGEST_TOKEN, agent.secret].filter((one) => output.includes(one)),
  ];
  expect([...exits].flatMap(([exit, output]) => leaksIn(output).map((leak) => `${exit}: ${leak}`))).toEqual([]);
  // Each of these was handed a secret, so its silence is not that of an exit that nothing reached.
  const reached = ["API errors", "postmortem", "audit list", "audit export", "ledger export", "MCP", "log"];
  const hid = (exit: string) => exits.get(exit)?.includes("redacted");
  expect([...reached, "webhook", "otlp", "model"].filter((exit) => !hid(exit))).toEqual([]);
});
