import type { AddressInfo } from "node:net";
import { messageOf, Refusal } from "../core/errors.ts";
import { isLoopback } from "../core/hosts.ts";
import { type Nightdesk, type NightdeskOptions, startNightdesk } from "../nightdesk.ts";
import { buildApp } from "./app.ts";
import { authoriseIngest } from "./auth.ts";
import { dropIdleOnClose } from "./closing.ts";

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
    for (const part of started.toReversed()) await part.close();
  };
  try {
    const app = await buildApp(nightdesk, host);
    dropIdleOnClose(app);
    started.push(app);
    await app.listen({ host, port }).catch((error: NodeJS.ErrnoException) => {
      const why = error.code === "EADDRINUSE" ? "it is in use. Choose another with --port." : messageOf(error);
      throw new Refusal("conflict", `Cannot listen on port ${port} of ${host}: ${why}`);
    });
    const url = `http://${reachableAt(host)}:${(app.server.address() as AddressInfo).port}`;
    if (options.grpcPort === undefined) return { nightdesk, url, close };

    const { startOtlpGrpc } = await import("./otlp-grpc.ts");
    const authorise = authoriseIngest(nightdesk.credentials, host);
    const grpc = await startOtlpGrpc({
      host,
      port: options.grpcPort,
      store: nightdesk.telemetry,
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

function reachableAt(host: string): string {
  if (host === "0.0.0.0" || host === "::") return "localhost";
  return host.includes(":") ? `[${host}]` : host;
}
