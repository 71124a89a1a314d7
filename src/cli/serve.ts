import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { bold, print, printError, red } from "./output.ts";

interface Options {
  readonly host: string;
  readonly port?: number;
  readonly grpcPort?: number;
  readonly dataDir: string;
  readonly config?: string;
}

const OTLP_HTTP_PORT = 4318;
const OTLP_GRPC_PORT = 4317;

export function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError("A port is a number from 0 to 65535.");
  return Number(text);
}

export function register(program: Command): void {
  program
    .command("serve")
    .description("receive telemetry, watch it, and serve the console and the API")
    .option("--port <n>", `port for the console, the API and OTLP over HTTP (default: ${OTLP_HTTP_PORT})`, parsePort)
    .option("--grpc-port <n>", `port for OTLP over gRPC (default: ${OTLP_GRPC_PORT}, or off with --port)`, parsePort)
    .option("--host <address>", "address to listen on; beyond loopback, telemetry needs a token", "127.0.0.1")
    .option("--data-dir <dir>", "where telemetry and incidents are kept", ".nightdesk")
    .option("--config <file>", "settings, probes and actions (default: nightdesk.yaml, if there is one)")
    .addHelpText(
      "after",
      `
Environment:
  NIGHTDESK_MODEL           a model to test each diagnosis: google/ID, vertex/ID or openai/ID
  NIGHTDESK_TOKEN           an administrator's bearer token, accepted on every route
  NIGHTDESK_INGEST_TOKEN    a token that can only send telemetry and alerts, and post changes
  NIGHTDESK_DATABASE_URL    keeps the state in PostgreSQL, which replicas can share
  NIGHTDESK_CLICKHOUSE_URL  keeps telemetry in ClickHouse`,
    )
    .action(run);
}

async function run(options: Options): Promise<void> {
  const [{ findConfig }, { serve }, { firstSignIn }] = await Promise.all([
    import("../config/load.ts"),
    import("../server/serve.ts"),
    import("./first-sign-in.ts"),
  ]);
  const config = await findConfig(options.config);
  const server = await serve({
    host: options.host,
    port: options.port ?? OTLP_HTTP_PORT,
    grpcPort: options.grpcPort ?? (options.port === undefined ? OTLP_GRPC_PORT : undefined),
    dataDir: resolve(options.dataDir),
    config,
    tokens: { administrator: process.env.NIGHTDESK_TOKEN?.trim(), ingest: process.env.NIGHTDESK_INGEST_TOKEN?.trim() },
    environment: process.env,
    clock: Date.now,
    log: (message) => printError(`${new Date().toISOString()} ${red("error:")} ${message}`),
  });
  const stopping = untilStopped();
  const signIn = await firstSignIn(server, options.host);

  print(`${bold("Nightdesk")} is watching.`);
  print(`  Sign in    ${signIn}`);
  print(`  Telemetry  OTLP/HTTP at ${server.url}${server.grpcPort ? `, OTLP/gRPC on port ${server.grpcPort}` : ""}`);
  print(`  Actions    ${config.actions.length || "none declared, so incidents get a diagnosis but no proposal"}`);
  print(`  Model      ${server.nightdesk.models?.nameOf({}) ?? "none, so diagnoses are computed only"}`);
  print(`  Data       ${placesOf(resolve(options.dataDir), process.env)}`);
  process.send?.({ url: server.url });

  await stopping;
  await server.close().finally(() => process.connected && process.disconnect());
}

function placesOf(dataDir: string, environment: NodeJS.ProcessEnv): string {
  const state = environment.NIGHTDESK_DATABASE_URL?.trim() ? "PostgreSQL" : dataDir;
  const telemetry = environment.NIGHTDESK_CLICKHOUSE_URL?.trim() ? "ClickHouse" : dataDir;
  return state === telemetry ? dataDir : `state in ${state}, telemetry in ${telemetry}`;
}

/** A parent that holds an IPC channel, as the demo does, takes the server with it when it goes. */
export function untilStopped(): Promise<void> {
  return new Promise((stop) => {
    for (const event of ["SIGINT", "SIGTERM", "disconnect"]) process.once(event, () => stop());
    if (process.send && !process.connected) stop();
  });
}
