import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../core/errors.ts";
import { isLoopback } from "../core/hosts.ts";
import { type Nightdesk, type NightdeskOptions, startNightdesk } from "../nightdesk.ts";
import { buildApp } from "./app.ts";
import { authoriseIngest } from "./auth.ts";
import { dropIdleOnClose } from "./closing.ts";
import { listenOn } from "./listen.ts";

export interface ServeOptions extends NightdeskOptions {
  readonly host: string;
  readonly port: number;
  /** Without one, gRPC is off. */
  readonly grpcPort?: number;
}

export interface Server {
  readonly nightdesk: Nightdesk;
  readonly url: string;
  readonly grpcPort?: number;
  /** Stops listening, lets what was accepted finish, and closes the stores. */
  close(): Promise<void>;
}

export async function serve(options: ServeOptions): Promise<Server> {
  const { host, port, tokens } = options;
  if (!isLoopback(host) && !tokens.ingest && !tokens.administrator) {
    throw new Refusal(
      "invalid",
      `Listening on ${host} needs a token for telemetry. Set NIGHTDESK_INGEST_TOKEN to a secret.`,
    );
  }
  const nightdesk = await startNightdesk(options);
  const started: { close(): PromiseLike<unknown> }[] = [nightdesk];
  const close = async (): Promise<void> => {
    nightdesk.health.drain();
    await sleep(options.config.health.drainDelay);
    for (const part of started.toReversed()) await part.close();
  };
  try {
    const app = await buildApp(nightdesk, host);
    dropIdleOnClose(app);
    started.push(app);
    const url = await listenOn(app, host, port);
    if (options.grpcPort === undefined) return { nightdesk, url, close };

    const { startOtlpGrpc } = await import("./otlp-grpc.ts");
    const authorise = authoriseIngest(nightdesk.credentials, host);
    const grpc = await startOtlpGrpc({
      host,
      port: options.grpcPort,
      store: nightdesk.receiver,
      gate: app.gate,
      authorise,
    });
    started.push(grpc);
    return { nightdesk, url, grpcPort: grpc.port, close };
  } catch (error) {
    await close();
    throw error;
  }
}
