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
import { LRUCache } from "lru-cache";
import pLimit, { type LimitFunction } from "p-limit";
import { messageOf, Refusal } from "../core/errors.ts";
import { SECOND } from "../core/time.ts";
import { LIMITS } from "../telemetry/otlp/limits.ts";
import type { OtlpSignal } from "../telemetry/records.ts";
import {
  type Admission,
  admit,
  encodeResponse,
  encodeStatus,
  failureOf,
  type ReceiverOptions,
} from "./otlp-receiver.ts";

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

/** A message's size is not known until it has been read, so each sender has only this many read at a time. */
const READS_AT_ONCE = 2;
/** Exporters give up by then, and the sender's other calls are waiting. */
const READ_TIMEOUT_MS = 10 * SECOND;
const DRAIN_MS = 5 * SECOND;

export async function startOtlpGrpc(options: OtlpGrpcOptions): Promise<OtlpGrpc> {
  // The library would print its own line about a busy port, ahead of the refusal.
  if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);
  const admissions = new WeakMap<Metadata, Admission>();
  const server = new Server({
    "grpc.max_receive_message_length": LIMITS.bodyBytes,
    interceptors: [admission(options, admissions)],
  });
  for (const [signal, service] of SERVICES) {
    const store = async (body: Buffer, metadata: Metadata): Promise<Buffer> => {
      const { sender, share } = admissions.get(metadata) as Admission;
      // From here the store holds the bytes, even if the caller hangs up.
      admissions.delete(metadata);
      try {
        share.grow(body.length);
        return encodeResponse(
          await options.store.ingest({ signal, encoding: "protobuf", gzip: false, body, ...sender }),
        );
      } finally {
        share.release();
      }
    };
    const receive: handleUnaryCall<Buffer, Buffer> = ({ request, metadata }, answer) =>
      void store(request, metadata).then(
        (response) => answer(null, response),
        (error) => answer(statusOf(error)),
      );
    server.addService({ export: rawExport(service) }, { export: receive });
  }
  return { port: await bind(server, options.host, options.port), close: () => drain(server) };
}

/** Admits a call on its headers, and lets its message be read when it is its turn. */
function admission(options: ReceiverOptions, admissions: WeakMap<Metadata, Admission>): ServerInterceptor {
  const turns = new LRUCache<number, LimitFunction>({ max: 10_000, memoMethod: () => pLimit(READS_AT_ONCE) });
  return (_method, call) => {
    const [read, ended] = [latch(), latch()];

    async function letIn(metadata: Metadata, next: (metadata: Metadata) => void): Promise<void> {
      const address = call.getConnectionInfo().remoteAddress ?? "";
      const admitted = await admit(options, address, metadata.get("authorization")[0]?.toString());
      admissions.set(metadata, admitted);
      void ended.opened.then(() => admissions.delete(metadata) && admitted.share.release());
      await turns.memo(admitted.sender.lane ?? 0)(async () => {
        if (!admissions.has(metadata)) return;
        const giveUp = (): void =>
          call.sendStatus(statusOf(new Refusal("busy", "The request took too long to arrive.")));
        const timer = setTimeout(giveUp, READ_TIMEOUT_MS);
        next(metadata);
        await Promise.race([read.opened, ended.opened]);
        clearTimeout(timer);
      });
    }

    return new ServerInterceptingCall(call, {
      start: (begin) =>
        begin({
          onReceiveMetadata: (metadata, next) =>
            void letIn(metadata, next).catch((error) => call.sendStatus(statusOf(error))),
          onReceiveHalfClose: (next) => {
            next();
            read.open();
          },
          // Called when a call ends in any way.
          onCancel: ended.open,
        }),
    });
  };
}

function latch(): { readonly opened: Promise<void>; open(): void } {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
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
