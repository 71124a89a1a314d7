import { z } from "zod";
import type { Check, Connection } from "../connections/connection.ts";
import { type IntegrationContext, openIntegrations } from "../connections/integrations.ts";
import { messageOf } from "../core/errors.ts";
import { plural } from "../core/format.ts";
import { callHttp } from "../core/http.ts";
import { McpConnection } from "../core/mcp.ts";
import { SECOND } from "../core/time.ts";
import { openModels } from "../investigate/model/models.ts";
import { Probes } from "../investigate/probes.ts";
import { otlpEndpoint } from "../observe/destinations.ts";
import { databaseUrlIn } from "../state/location.ts";
import { mismatches } from "./mismatches.ts";
import { type Server, sendTestSpan, throughScratchStore, throughServer } from "./test-span.ts";

export interface DoctorOptions extends IntegrationContext {
  /** Where the server should be. */
  readonly url: string;
  /** Whether a person named that address, so that no answer there is a failure. */
  readonly mustRun: boolean;
  connect(): Promise<Server>;
}

export interface Finding extends Check {
  readonly name: string;
}

type Trial = Pick<Connection, "name" | "check">;

const ok = (text: string): Check => ({ outcome: "ok", text });

/** Tries everything that is configured, side by side, and yields what it finds in a steady order. */
export async function* examine(options: DoctorOptions): AsyncGenerator<Finding> {
  const integrations = await openIntegrations(options);
  const trials = [
    { name: "Telemetry", check: () => checkTelemetry(options) },
    ...databaseIn(options),
    ...ssoIn(options),
    { name: "Model", check: () => checkModel(options) },
    ...integrations.connections,
    ...declaredIn(options),
  ];
  const running = trials.map(async (trial: Trial) => {
    const checks = await trial.check().catch((error): Check[] => [{ outcome: "failed", text: sentence(error) }]);
    return checks.map(({ outcome, text }) => ({ name: trial.name, outcome, text: options.redact(text) }));
  });
  for (const findings of running) yield* await findings;
  await integrations.close();
}

function databaseIn({ environment }: DoctorOptions): Trial[] {
  const check = async (): Promise<Check[]> =>
    (await import("../state/postgres/check.ts")).checkPostgres(databaseUrlIn(environment) ?? "");
  return environment.NIGHTDESK_DATABASE_URL?.trim() ? [{ name: "PostgreSQL", check }] : [];
}

function ssoIn({ config: { sso, publicUrl } }: DoctorOptions): Trial[] {
  if (!sso || !publicUrl) return [];
  return [
    {
      name: "Single sign-on",
      check: () => import("../access/sso.ts").then(({ Sso }) => new Sso(sso, publicUrl).check()),
    },
  ];
}

function sentence(error: unknown): string {
  return messageOf(error)
    .replace(/^(it|its|there|the)\b/, (word) => word.charAt(0).toUpperCase() + word.slice(1))
    .replace(/(?<![.?])$/, ".");
}

async function checkTelemetry({ url, mustRun, connect, config, clock }: DoctorOptions): Promise<Check[]> {
  const health = await callHttp({ method: "GET", url: `${url}/health`, headers: {}, timeout: 10 * SECOND }).catch(
    () => undefined,
  );
  if (health) {
    const server = await connect();
    return [...(await throughServer(server, clock)), ...(await mismatches(config, server))];
  }
  const text = `No server answers at ${url}. Start \`nightdesk serve\`, or give --url, and run this again.`;
  return [...(await throughScratchStore(config, clock)), { outcome: mustRun ? "failed" : "warning", text }];
}

async function checkModel(options: DoctorOptions): Promise<Check[]> {
  const models = await openModels(options);
  if (!models) return [ok("None is set, so diagnoses are computed only. NIGHTDESK_MODEL names one.")];
  const account = { owner: "doctor", spent: async () => ({ owner: [], today: [] }), record: async () => undefined };
  const question = {
    purpose: "doctor",
    instructions: "This tests the connection. Submit the answer at once, with `ready` set to true.",
    prompt: { Test: true },
    tools: [],
    answer: z.object({ ready: z.boolean() }),
    account,
  };
  const tiers = models.nameOf({ strong: true }) === models.nameOf({}) ? [false] : [false, true];
  const checks = tiers.map((strong) =>
    models.ask({ ...question, strong }).then(
      ({ model }) => ok(`${model} answered a test question.`),
      (error): Check => ({ outcome: "failed", text: `${models.nameOf({ strong })}: ${sentence(error)}` }),
    ),
  );
  return Promise.all(checks).finally(() => models.close());
}

/** What the operator declared by its address alone. */
function declaredIn({ config, clock }: DoctorOptions): Trial[] {
  const probes = new Probes(config.probes);
  const tryProbe = async (name: string): Promise<Check[]> => {
    const { ok: passes, status } = await probes.run(name);
    if (passes) return [ok(`It answers ${status}.`)];
    const hint =
      status === 401 || status === 403 ? "Check its headers." : "Check its url, or the service is unhealthy.";
    return [{ outcome: "failed", text: `It answers ${status}. ${hint}` }];
  };
  const tryTools = async (connection: McpConnection): Promise<Check[]> => {
    const offered = (await connection.tools().finally(() => connection.close())).map(({ name }) => name);
    const missing = connection.allowed.filter((name) => !offered.includes(name));
    if (missing.length === 0) return [ok(`It offers the ${plural(offered.length, "allowed tool")}.`)];
    return [{ outcome: "failed", text: `It has no tool called ${missing.join(" or ")}. Mend its \`tools\`.` }];
  };
  const endpoint = config.export && otlpEndpoint(config.export);
  return [
    ...config.probes.map(({ name }) => ({ name: `Probe ${name}`, check: () => tryProbe(name) })),
    ...config.lookups.mcp.map((server) => ({
      name: `MCP ${server.name}`,
      check: () => tryTools(new McpConnection(server, server.tools)),
    })),
    ...(endpoint
      ? [{ name: "Export", check: () => sendTestSpan(endpoint, clock()).then(() => [ok("It took a test span.")]) }]
      : []),
  ];
}
