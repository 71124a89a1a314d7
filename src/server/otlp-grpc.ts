import { isIPv6 } from "node:net";
import {
  type handleUnaryCall,
  logVerbosity,
  Metadata,
  type MethodDefinition,
  Server,
  ServerCredentials,
  ServerInterceptingCall,
  type ServerInterceptor,
  type StatusObject,
  setLogVerbosity,
} from "@grpc/grpc-js";
import { messageOf, Refusal } from "../core/errors.ts";
import { SECOND } from "../core/time.ts";
import { LIMITS } from "../telemetry/otlp/limits.ts";
import type { OtlpSignal } from "../telemetry/records.ts";
import type { Sender } from "../telemetry/store.ts";
import { encodeResponse, encodeStatus, failureOf, type ReceiverOptions } from "./otlp-receiver.ts";

export interface OtlpGrpcOptions extends ReceiverOptions {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
}

export interface OtlpGrpc {
  readonly port: number;
  /** Lets exports that have begun finish, for a few seconds. */
  close(): Promise<void>;
}

const SERVICES: readonly (readonly [OtlpSignal, string])[] = [
  ["traces", "trace.v1.TraceService"],
  ["metrics", "metrics.v1.MetricsService"],
  ["logs", "logs.v1.LogsService"],
];

/** A message's size is not known until it has been read, so memory is bounded by the number of calls. */
const MAX_OPEN_CALLS = 128;
const DRAIN_MS = 5 * SECOND;

export async function startOtlpGrpc({ host, port, store, authorise }: OtlpGrpcOptions): Promise<OtlpGrpc> {
  // The library would print its own line about a busy port, ahead of the refusal.
  if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);
  const senders = new WeakMap<Metadata, Sender>();
  const server = new Server({
    "grpc.max_receive_message_length": LIMITS.bodyBytes,
    interceptors: [admission(authorise, senders)],
  });
  for (const [signal, service] of SERVICES) {
    const receive: handleUnaryCall<Buffer, Buffer> = ({ request, metadata }, answer) => {
      const sender = senders.get(metadata) ?? { authenticated: false };
      store.ingest({ signal, encoding: "protobuf", gzip: false, body: request, ...sender }).then(
        (rejected) => answer(null, encodeResponse(rejected)),
        (error) => answer(statusOf(error)),
      );
    };
    server.addService({ export: rawExport(service) }, { export: receive });
  }
  return { port: await bind(server, host, port), close: () => drain(server) };
}

/** Turns a call away on its headers, before any of its message is read. */
function admission(authorise: ReceiverOptions["authorise"], senders: WeakMap<Metadata, Sender>): ServerInterceptor {
  let openCalls = 0;
  return (_method, call) => {
    let open = true;
    openCalls++;

    async function admit(metadata: Metadata): Promise<void> {
      if (openCalls > MAX_OPEN_CALLS) throw new Refusal("busy", "Too much telemetry is arriving at once.");
      senders.set(metadata, await authorise(metadata.get("authorization")[0]?.toString()));
    }

    return new ServerInterceptingCall(call, {
      start: (begin) =>
        begin({
          onReceiveMetadata: (metadata, next) => {
            admit(metadata).then(
              () => next(metadata),
              (error) => call.sendStatus(statusOf(error)),
            );
          },
          // Called when a call ends in any way.
          onCancel: () => {
            if (open) openCalls--;
            open = false;
          },
        }),
    });
  };
}

function rawExport(service: string): MethodDefinition<Buffer, Buffer> {
  const unchanged = (bytes: Buffer): Buffer => bytes;
  return {
    path: `/opentelemetry.proto.collector.${service}/Export`,
    requestStream: false,
    responseStream: false,
    requestSerialize: unchanged,
    requestDeserialize: unchanged,
    responseSerialize: unchanged,
    responseDeserialize: unchanged,
  };
}

function statusOf(error: unknown): StatusObject {
  const failure = failureOf(error);
  const metadata = new Metadata();
  if (failure.retry) metadata.set("grpc-status-details-bin", encodeStatus(failure));
  return { code: failure.code, details: failure.message, metadata };
}

function bind(server: Server, host: string, port: number): Promise<number> {
  const address = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  return new Promise((resolve, reject) => {
    server.bindAsync(address, ServerCredentials.createInsecure(), (error, bound) => {
      if (!error) return resolve(bound);
      server.forceShutdown();
      reject(
        error.message.includes("EADDRINUSE")
          ? new Refusal("conflict", `${address} is in use, perhaps by a Collector. Choose another with --grpc-port.`)
          : new Refusal("invalid", `Cannot listen for OTLP/gRPC on ${address}: ${messageOf(error)}`),
      );
    });
  });
}

function drain(server: Server): Promise<void> {
  return new Promise((resolve) => {
    const deadline = setTimeout(() => {
      server.forceShutdown();
      resolve();
    }, DRAIN_MS);
    server.tryShutdown(() => {
      clearTimeout(deadline);
      resolve();
    });
  });
}
