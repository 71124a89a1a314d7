import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { TOKEN } from "../support/api.ts";
import { scratch, spawnServer } from "../support/cli.ts";
import { startPostgres } from "../support/postgres.ts";
import { findProgram } from "../support/programs.ts";

const inCheckout = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

function run(program: string, args: string[], env: object = {}, cwd = inCheckout("")) {
  const options = { cwd, env: { PATH: "/usr/bin:/bin", ...env }, encoding: "utf8" } as const;
  const { status, stdout, stderr } = spawnSync(program, args, options);
  return { code: status, output: stdout + stderr };
}

test("the workflow and the shell scripts pass their linters", () => {
  const shellcheck = findProgram("shellcheck", "deploy");
  const installers = readdirSync(inCheckout(".ci/install")).map((name) => `.ci/install/${name}`);
  const clean = { code: 0, output: "" };
  const workflow = [`-shellcheck=${shellcheck}`, ".github/workflows/ci.yml"];
  expect(run(findProgram("actionlint", "deploy"), workflow)).toEqual(clean);
  expect(run(shellcheck, ["deploy/cloud-run.sh"])).toEqual(clean);
  const ci = ["--shell=bash", "--severity=warning", "--exclude=SC1090", ".ci/run", ".ci/tools.sh", ...installers];
  expect(run(shellcheck, ci)).toEqual(clean);
});

test("the Compose file has no secret of its own, and takes those that the manual makes", () => {
  const folder = scratch();
  cpSync(inCheckout("compose.yaml"), join(folder, "compose.yaml"));
  const compose = () => run(findProgram("docker-compose", "deploy"), ["config", "--format=json"], {}, folder);
  const { code, output } = compose();
  expect(code).not.toBe(0);
  expect(output).toContain("set it in .env");

  const [, script] = /```sh\n([^`]*> \.env[^\n]*)\n/.exec(readFileSync(inCheckout("docs/deploy.md"), "utf8"));
  expect(run("sh", ["-ec", script], {}, folder)).toEqual({ code: 0, output: "" });
  const { nightdesk, postgres, clickhouse } = JSON.parse(compose().output).services;
  expect(new URL(nightdesk.environment.NIGHTDESK_DATABASE_URL)).toMatchObject({
    hostname: "postgres",
    password: postgres.environment.POSTGRES_PASSWORD,
  });
  expect(new URL(nightdesk.environment.NIGHTDESK_CLICKHOUSE_URL)).toMatchObject({
    hostname: "clickhouse",
    password: clickhouse.environment.CLICKHOUSE_PASSWORD,
  });
  const published = [nightdesk, postgres, clickhouse].flatMap(({ ports = [] }) => ports);
  expect(published.map(({ host_ip, target }) => `${host_ip}:${target}`)).toEqual(["127.0.0.1:4317", "127.0.0.1:4318"]);
});

describe("the Cloud Run script", () => {
  const WHERE = ["--project", "shop-prod", "--region=europe-west1"];

  function openCloud() {
    const cloud = scratch();
    symlinkSync(inCheckout("test/support/gcloud.sh"), join(cloud, "gcloud"));
    const read = (path: string) => readFileSync(join(cloud, path), "utf8");
    const deploy = (args: string[], env: object = {}) => {
      writeFileSync(join(cloud, "calls"), "");
      const all = { PATH: `${cloud}:/usr/bin:/bin`, CLOUD: cloud, ...env };
      const result = run(inCheckout("deploy/cloud-run.sh"), args, all, cloud);
      return { ...result, calls: read("calls").split("\n").filter(Boolean) };
    };
    const secrets = () => readdirSync(join(cloud, "secrets")).map((name) => read(`secrets/${name}/latest`));
    const password = () => new URL(read("secrets/nightdesk-database-url/latest")).password;
    return { cloud, read, deploy, secrets, password };
  }
  const made = (calls: string[]) => calls.filter((call) => / (create|add) /.test(call));
  const flagsOf = (calls: string[], service: string) =>
    calls.find((call) => call.startsWith(`run deploy ${service} `)).split(" ");

  test("deploys both from one image, shows no secret, and makes nothing the second time", () => {
    const { cloud, read, deploy, secrets, password } = openCloud();
    writeFileSync(join(cloud, "my config.yaml"), "retention: {}\n");
    const args = [...WHERE, "--config", "my config.yaml", "nightdesk", "demo"];
    const first = deploy(args);
    expect(first.code, first.output).toBe(0);
    expect(first.calls.filter((call) => call.startsWith("builds submit"))).toHaveLength(1);
    const image = /--tag=(\S+)/.exec(first.calls.join("\n"))[1];
    const [desk, demo] = ["nightdesk", "nightdesk-demo"].map((service) => flagsOf(first.calls, service));
    for (const flags of [desk, demo]) {
      expect(flags).toEqual(expect.arrayContaining([`--image=${image}`, "--no-cpu-throttling", "--min-instances=1"]));
    }
    expect(desk.join(" ")).toMatch(/cloudsql-instances=shop-prod:.*NIGHTDESK_DATABASE_URL=.*nightdesk\.yaml=/);
    expect(demo).toContain("--args=demo,--public");
    expect(demo.join(" ")).not.toMatch(/secrets|cloudsql/);
    expect(first.calls.filter((call) => /binding.*nightdesk-demo/.test(call))).toEqual([]);

    const hidden = [password(), read("secrets/nightdesk-token/latest"), read("secrets/nightdesk-ingest-token/latest")];
    expect(new Set(hidden.filter((secret) => /^[0-9a-f]{64}$/.test(secret))).size).toBe(3);
    expect(read("users/nightdesk/flags")).toBe(`--password: "${password()}"\n`);
    for (const secret of hidden) expect(first.calls.join("\n") + first.output).not.toContain(secret);

    const before = secrets();
    const second = deploy(args);
    expect({ code: second.code, made: made(second.calls), secrets: secrets() }).toEqual({
      code: 0,
      made: [],
      secrets: before,
    });
    writeFileSync(join(cloud, "my config.yaml"), "incidents: {}\n");
    expect(made(deploy(args).calls)).toEqual([expect.stringContaining("secrets versions add nightdesk-config")]);
  });

  test("goes on from wherever a run failed, and never takes a failed lookup for an absence", () => {
    const { read, deploy, password, secrets } = openCloud();
    const args = [...WHERE, "--image", "registry.example/nightdesk:1", "nightdesk"];
    for (const FAIL_ON of ["secrets versions add", "sql databases create", "sql users create", "run deploy"]) {
      expect(deploy(args, { FAIL_ON }).code, FAIL_ON).toBe(1);
    }
    expect(deploy(args).code).toBe(0);
    expect(read("users/nightdesk/flags")).toContain(password());
    const before = secrets();
    expect(deploy(args, { FAIL_ON: "secrets versions list" }).code).toBe(1);
    expect(secrets()).toEqual(before);
  });

  test("there, a server on PostgreSQL takes alerts, but no spans that its disk would lose", async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.close());
    const { url, api } = await spawnServer(scratch(), [], {
      K_SERVICE: "nightdesk",
      NIGHTDESK_DATABASE_URL: await postgres.newDatabase(),
    });
    const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
    const refused = await fetch(`${url}/v1/traces`, { method: "POST", headers, body: "{}" });
    expect(`${refused.status} ${await refused.text()}`).toMatch(/^403.*Set NIGHTDESK_CLICKHOUSE_URL/);
    await api.post("/alerts/alertmanager", { alerts: [] });
  });

  test("the demo alone gets no database and no secret", () => {
    const { code, calls } = openCloud().deploy([...WHERE, "demo"]);
    expect({ code, costly: calls.filter((call) => /sql|secret/.test(call)) }).toEqual({ code: 0, costly: [] });
  });

  test.for([
    [["demo"], "Usage:"],
    [[...WHERE], "Usage:"],
    [[...WHERE, "shop"], "no option or service called shop"],
    [[...WHERE, "nightdesk", "--image"], "--image needs a value"],
    [[...WHERE, "nightdesk", "--config", "absent.yaml"], "There is no absent.yaml"],
    [[...WHERE, "nightdesk", "--secret", "URL=https://user:password@host"], "a secret's name"],
  ])("%j is refused before any call", ([args, reason]) => {
    expect(openCloud().deploy(args)).toEqual({ code: 1, output: expect.stringContaining(reason), calls: [] });
  });
});
