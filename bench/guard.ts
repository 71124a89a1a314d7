import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { formatNumber } from "../src/core/format.ts";
import { toProtobuf } from "../test/support/otlp-protobuf.ts";
import { span, traces } from "../test/support/otlp-requests.ts";

/**
 * Measures a server by the CPU time of its process, on Linux. docs/guard.md and docs/agents.md hold the figures.
 * Usage: guard.js decisions|opa|ledger [COUNT]. OPA must be on the PATH for its own run.
 */

const CONNECTIONS = 64;
const TOKEN = "benchmark-token";
const TICKS_PER_SECOND = 100;
const RUNS_PER_REQUEST = 100;
const SPANS_PER_RUN = 5;

/** Each in CEL and in Rego. */
const RULES = [
  ["args.amount > 500", "input.args.amount > 500"],
  ["args.currency != 'USD'", 'input.args.currency != "USD"'],
  ["args.customer.startsWith('test-')", 'startswith(input.args.customer, "test-")'],
  ["args.reason in ['gift', 'other']", 'input.args.reason in {"gift", "other"}'],
  ["!args.order.matches('^ord-[0-9]+$')", 'not regex.match("^ord-[0-9]+$", input.args.order)'],
];

const folder = mkdtempSync(join(tmpdir(), "nightdesk-bench-"));
const agent = new Agent({ keepAlive: true });
const port = await freePort();
let server: ChildProcess | undefined;

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

async function send(path: string, body?: string | Buffer): Promise<string> {
  const type = typeof body === "string" ? "application/json" : "application/x-protobuf";
  const headers = { authorization: `Bearer ${TOKEN}`, ...(body && { "content-type": type }) };
  const sent = request({ host: "127.0.0.1", port, path, agent, method: body ? "POST" : "GET", headers }).end(body);
  const [response] = await once(sent, "response");
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(`${response.statusCode}: ${answer}`);
  return answer;
}

async function start(program: string, args: string[], env: object = {}): Promise<void> {
  server = spawn(program, args, { env: { ...process.env, ...env }, stdio: "ignore" });
  while (
    !(await send("/health").then(
      () => true,
      () => false,
    ))
  ) {
    if (server.exitCode !== null) throw new Error(`${program} stopped before it was ready.`);
    await sleep(200);
  }
}

function startNightdesk(): Promise<void> {
  const rules = RULES.map(([when], at) => ({ name: `rule-${at}`, tools: ["issue_refund"], when }));
  writeFileSync(join(folder, "config.yaml"), JSON.stringify({ agents: [{ name: "refunds", rules }] }));
  const main = fileURLToPath(new URL("../src/cli/main.js", import.meta.url));
  const args = [main, "serve", "--port", String(port), "--data-dir", folder, "--config", join(folder, "config.yaml")];
  return start(process.execPath, args, { NIGHTDESK_TOKEN: TOKEN });
}

function cpuSeconds(): number {
  const fields = readFileSync(`/proc/${server?.pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** After a warm-up of a fifth of the size. */
async function measure(what: string, count: number, work: (count: number) => Promise<unknown>): Promise<void> {
  await work(count / 5);
  const before = cpuSeconds();
  await work(count);
  console.log(`${formatNumber(count / (cpuSeconds() - before))} ${what} per CPU-second, over ${formatNumber(count)}`);
}

let serial = 0;

function refund(): object {
  serial += 1;
  return {
    order: `ord-${serial}`,
    customer: `c-${serial}`,
    amount: 10 + (serial % 70),
    currency: "USD",
    reason: "damaged",
  };
}

function decide(count: number, path: string, bodyOf: (call: object) => object, allowed: RegExp): Promise<void> {
  return measure("decisions", count, (calls) => {
    let left = calls;
    const ask = async (): Promise<void> => {
      while (left-- > 0) {
        const call = { agent: "refunds", callId: randomUUID(), tool: "issue_refund", args: refund() };
        const answer = await send(path, JSON.stringify(bodyOf(call)));
        if (!allowed.test(answer)) throw new Error(`A harmless call was not allowed: ${answer}`);
      }
    };
    return Promise.all(Array.from({ length: CONNECTIONS }, ask));
  });
}

/** An agent's span, two model calls and two tool calls, in OpenInference's terms. */
function run(): object[] {
  const [traceId, root] = [randomBytes(16).toString("hex"), randomBytes(8).toString("hex")];
  const times = { startTimeUnixNano: `${Date.now()}000000`, endTimeUnixNano: `${Date.now() + 1}000000` };
  const step = (kind: string, attributes: object, spanId = randomBytes(8).toString("hex")): object =>
    span(
      { traceId, spanId, parentSpanId: spanId === root ? undefined : root, name: kind, kind: 1, ...times },
      { "openinference.span.kind": kind, ...attributes },
    );
  const asked = { "input.value": "My parcel arrived damaged. Please refund the order." };
  const model = {
    ...asked,
    "llm.model_name": "gpt-4o",
    "llm.token_count.prompt": 900,
    "llm.token_count.completion": 60,
  };
  const tools = ["get_order", "issue_refund"].flatMap((tool) => [
    step("LLM", model),
    step("TOOL", { "tool.name": tool, "input.value": JSON.stringify(refund()), "output.value": '{"status":"done"}' }),
  ]);
  return [...tools, step("AGENT", { ...asked, "agent.name": "refunds" }, root)];
}

/** Until the spans can be read back from the ledger. */
function ingest(count: number): Promise<void> {
  const storedRuns = async (): Promise<number> =>
    (JSON.parse(await send("/api/v1/agents")).items[0]?.totals.calls ?? 0) / 2;
  let sent = 0;
  return measure("agent spans", count, async (spans) => {
    for (const end = sent + spans / SPANS_PER_RUN; sent < end; ) {
      const batch = traces(Array.from({ length: RUNS_PER_REQUEST }, run).flat(), { "service.name": "shop" });
      await send("/v1/traces", toProtobuf("traces", batch));
      sent += RUNS_PER_REQUEST;
    }
    while ((await storedRuns()) < sent) await sleep(1000);
  });
}

const BENCHMARKS: Readonly<Record<string, (count?: number) => Promise<void>>> = {
  async decisions(count = 30_000) {
    await startNightdesk();
    await decide(count, "/api/v1/guard/calls", (call) => call, /"decision":"allow"/);
  },
  async opa(count = 30_000) {
    const rules = RULES.map(
      ([, when], at) => `deny contains "rule-${at}" if { input.tool == "issue_refund"; ${when} }`,
    );
    writeFileSync(join(folder, "guard.rego"), ["package guard", ...rules].join("\n"));
    const args = ["run", "--server", "--skip-version-check", "--log-level", "error", "--addr", `127.0.0.1:${port}`];
    await start("opa", [...args, join(folder, "guard.rego")]);
    await decide(count, "/v1/data/guard/deny", (input) => ({ input }), /"result":\[\]/);
  },
  async ledger(count = 20_000) {
    await startNightdesk();
    await ingest(count);
  },
};

try {
  const [name = "", count] = process.argv.slice(2);
  const benchmark = BENCHMARKS[name];
  if (!benchmark) throw new Error(`Name one of ${Object.keys(BENCHMARKS).join(", ")}.`);
  await benchmark(count === undefined ? undefined : Number(count));
} finally {
  agent.destroy();
  if (server?.exitCode === null && server.kill()) await once(server, "exit");
  rmSync(folder, { recursive: true, force: true });
}
