import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { actionContract, openRunner } from "../../test/support/action-contract.ts";
import { scratch } from "../../test/support/cli.ts";
import { listen } from "../../test/support/loopback.ts";
import { BAD, startPayments } from "../../test/support/payments.ts";
import { parseConfig } from "../config/load.ts";

const target = { subject: "payments" };

/** The payments service on its bad release, with its rollback carried out by the given kind of action. */
async function rollbackBy(kind: (url: string) => object | Promise<object>) {
  const payments = await startPayments();
  payments.release(BAD);
  return {
    payments,
    settings: payments.declared(await kind(payments.url)),
    state: () => payments.version,
    writes: () => payments.releases,
    shown: ({ version }: { version: string }) => [JSON.stringify({ version })],
    disturb: () => payments.release("2.1.0"),
    cut: (when: string) => Object.assign(payments, { onRelease: when === "after" ? "drop" : "lose" }),
  };
}

actionContract("http", () => rollbackBy(() => ({})));

/** An MCP server whose tool passes a release on to the service, and hangs up when the service does. */
async function startDeployer(service: string) {
  const server = await listen(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = (await json(request)) as { id?: number; method: string; params: never };
    const answer = (result: object) =>
      response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, result }));
    if (id === undefined) return response.writeHead(202).end();
    if (method === "initialize") {
      return answer({
        protocolVersion: "2025-11-25",
        capabilities: { tools: {} },
        serverInfo: { name: "d", version: "1" },
      });
    }
    if (method === "tools/list") return answer({ tools: [{ name: "release", inputSchema: { type: "object" } }] });
    const { arguments: input } = params as { arguments: object };
    await fetch(`${service}/release`, { method: "POST", body: JSON.stringify(input) }).then(
      () => answer({ content: [] }),
      () => response.destroy(),
    );
  });
  onTestFinished(server.close);
  return server.url;
}

actionContract("mcp", () =>
  rollbackBy(async (url) => ({
    http: undefined,
    mcp: { url: await startDeployer(url), tool: "release", input: { version: "{version}" } },
  })),
);

function script(folder: string, name: string, code: string) {
  writeFileSync(join(folder, name), code);
  return [process.execPath, join(folder, name)];
}

actionContract("command", async () => {
  const folder = scratch();
  const [mode, log, calls] = ["mode", "log", "calls"].map((name) => join(folder, name)) as [string, string, string];
  const set = (version: string) => writeFileSync(mode, version);
  for (const file of [log, calls]) writeFileSync(file, "");
  set("fast");
  const run = script(
    folder,
    "set.cjs",
    `const fs = require("fs"), [mode, log, calls] = ${JSON.stringify([mode, log, calls])};
    const cut = fs.readFileSync(calls, "utf8");
    fs.appendFileSync(log, process.argv[2] + "\\n");
    if (cut !== "before") fs.writeFileSync(mode, process.argv[2]);
    if (cut) process.kill(process.pid, "SIGKILL");`,
  );
  const action = {
    name: "safe-mode",
    target,
    suits: ["errors"],
    arguments: { mode: { type: "string", value: "'safe'" } },
    command: { run: [...run, "{mode}"] },
    applied: "checks.mode.output == args.mode",
    undo: { arguments: { mode: "checks.mode.output" } },
  };
  const check = { name: "mode", description: "Its mode.", command: ["cat", mode] };
  return {
    settings: { actions: [action], lookups: { checks: [check] } },
    state: () => readFileSync(mode, "utf8"),
    writes: () => readFileSync(log, "utf8").split("\n").slice(0, -1),
    shown: (word: string) => [JSON.stringify([...run, word])],
    disturb: () => set("slow"),
    cut: (when: string) => writeFileSync(calls, when),
  };
});

describe("a runbook", () => {
  const runbook = (kind: object, text = "") => {
    const specs = { text: { type: "string", pattern: ".*", value: JSON.stringify(text) } };
    return openRunner({ actions: [{ name: "fix", target, suits: [], arguments: specs, ...kind }] });
  };
  const outcomeOf = async (kind: object, text?: string) => {
    const { propose, run } = await runbook(kind, text);
    return run(await propose());
  };

  test("gets a value as one word, its key, and none of Nightdesk's environment", async () => {
    const code =
      "const { PATH, HOME, ...env } = process.env; console.log(JSON.stringify([process.argv.slice(2), env]))";
    const command = { run: [...script(scratch(), "show.cjs", code), "{text}"], env: { REGION: "eu" } };
    const { detail } = await outcomeOf({ command }, "a b; $(c) {text}");
    const [words, env] = JSON.parse(detail.replace("It exited with 0: ", ""));
    expect(words).toEqual(["a b; $(c) {text}"]);
    expect(env).toMatchObject({ REGION: "eu", NIGHTDESK_IDEMPOTENCY_KEY: expect.stringMatching(/^apr-/) });
    expect(env).not.toHaveProperty("VITEST");
    await expect(outcomeOf({ command }, "--force")).rejects.toThrow("would be read as an option");
  });

  test.each([
    [{ run: ["sh", "-c", "echo no >&2; exit 3"] }, "failed", "It exited with 3: no"],
    [{ run: ["head", "-c", "1000000", "/dev/zero"] }, "done", "It exited with 0"],
    [{ run: ["sleep", "60"], timeout: "50ms" }, "unknown", "It was killed after"],
    [{ run: ["/no/such/program"] }, "failed", "It could not start"],
  ])("%j is %s", async (command, kind, detail) => {
    expect(await outcomeOf({ command })).toEqual({ kind, detail: expect.stringContaining(detail) });
  });

  test("reports a real MCP server's refusal, and the doctor finds what is missing", async () => {
    const server = { command: [process.execPath, "test/support/mcp-server.js"] };
    const refused = await outcomeOf({ mcp: { ...server, tool: "depth", input: { queue: "{text}" } } }, "other");
    expect(refused).toEqual({ kind: "failed", detail: "depth failed: no such queue" });

    const kinds = [{ mcp: { url: await startDeployer(""), tool: "drain" } }, { command: { run: ["absent"] } }];
    const actions = [...kinds, { command: { run: ["cat"] } }].map((kind, n) => ({
      name: `a${n}`,
      target,
      suits: [],
      ...kind,
    }));
    expect(await (await openRunner({ actions })).connections[0]?.check()).toMatchObject([
      { outcome: "failed", text: "a0 cannot run: the server has no tool called drain." },
      { outcome: "failed", text: "a1 cannot run: absent is missing or not executable." },
      { outcome: "ok" },
    ]);
  });
});

describe("the configuration", () => {
  const kubernetes = [
    { environment: "prod", namespaces: ["shop", "bank"] },
    { environment: "staging", namespaces: ["trial"] },
  ];
  const on = (environment: string, where: object = {}) => ({
    target: { ...target, environment },
    kubernetes: { do: "rollback", ...where },
  });
  const cloudRun = { do: "rollback", project: "shop", region: "europe-west1" };
  const text = { text: { type: "string", value: "'x'" } };

  test.each([
    [on("dev"), 'no entry under `kubernetes` has the environment "dev"'],
    [on("staging", { namespace: "shop" }), 'one that the environment "staging" has: trial'],
    [on("prod"), "set `namespace`"],
    [on("staging", { deployment: "../secrets" }), "expected a Kubernetes name"],
    [on("staging", { do: "scale" }), "kubernetes.max: missing"],
    [{ ...on("staging"), applied: "true" }, "works this out from the live target"],
    [{ ...on("staging"), cloudRun }, "give exactly one of"],
    [{ target: { subject: "Pay Service" }, cloudRun }, "set `service`"],
    [{ command: { run: ["true"] } }, "suits: missing"],
    [{ suits: [], arguments: text, command: { run: ["bash", "-c", "{text}"] } }, "a shell would read"],
    [{ suits: [], arguments: text, command: { run: ["{text}"] } }, "the program itself must be fixed"],
    [{ suits: [], arguments: text, mcp: { command: ["server"], tool: "{text}" } }, "arguments go in `input`"],
    [{ suits: [], when: "checks.up.exitCode == 0", command: { run: ["true"] } }, "it reads checks.up"],
  ])("refuses %j", (action, problem) => {
    const settings = { kubernetes, actions: [{ name: "fix", target, ...action }] };
    expect(() => parseConfig(JSON.stringify(settings), "nightdesk.yaml", {})).toThrow(problem);
  });

  test.each(["actions", "kubernetes", "cloud-run"])("takes the examples of docs/%s.md", (page) => {
    const blocks = [...readFileSync(`docs/${page}.md`, "utf8").matchAll(/```yaml\n(?!apiVersion)(.*?)```/gs)];
    expect(blocks).not.toEqual([]);
    for (const [, example = ""] of blocks) {
      expect(parseConfig(example, page, { ORDERS_TOKEN: "t", FLAGS_TOKEN: "t" }).actions).not.toEqual([]);
    }
  });
});
