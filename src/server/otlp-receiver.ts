import protobuf from "protobufjs/minimal.js";
import { messageOf, Refusal, type RefusalKind } from "../core/errors.ts";
import type { Rejected } from "../telemetry/records.ts";
import type { Sender, TelemetryStore } from "../telemetry/store.ts";

/** What the HTTP and gRPC receivers share. */
export interface ReceiverOptions {
  readonly store: Pick<TelemetryStore, "ingest">;
  /** Throws a `Refusal`, "unauthenticated" or "forbidden", for a sender that may not send. */
  authorise(authorizationHeader: string | undefined): Promise<Sender>;
}

/** Exporters give up after about ten seconds, so a longer wait would lose the batch. */
export const RETRY_AFTER_SECONDS = 1;

export interface Failure {
  readonly httpStatus: number;
  /** The gRPC status code, which is also the code of a `google.rpc.Status`. */
  readonly code: number;
  readonly retry: boolean;
  readonly message: string;
}

const UNAVAILABLE = { httpStatus: 503, code: 14, retry: true };

const FINAL: Partial<Record<RefusalKind, Omit<Failure, "message" | "retry">>> = {
  invalid: { httpStatus: 400, code: 3 },
  unauthenticated: { httpStatus: 401, code: 16 },
  forbidden: { httpStatus: 403, code: 7 },
  "too-large": { httpStatus: 413, code: 8 },
};

/** Whatever is not the sender's fault asks for a retry: after any other answer, an exporter drops the batch. */
export function failureOf(error: unknown): Failure {
  if (!(error instanceof Refusal)) return { ...UNAVAILABLE, message: `Not stored: ${messageOf(error)}` };
  const final = FINAL[error.kind];
  return { ...(final ? { ...final, retry: false } : UNAVAILABLE), message: error.message };
}

/** The export responses of all three signals have this one layout. Full success is no bytes. */
export function encodeResponse({ count, reason }: Rejected): Buffer {
  return encode(count === 0 ? {} : { 1: encode({ 1: count, 2: reason }) });
}

/** A `google.rpc.Status`, with a `RetryInfo` when a retry may work. */
export function encodeStatus({ code, message, retry }: Failure): Buffer {
  const retryInfo = encode({ 1: encode({ 1: RETRY_AFTER_SECONDS }) });
  const details = encode({ 1: "type.googleapis.com/google.rpc.RetryInfo", 2: retryInfo });
  return encode(retry ? { 1: code, 2: message, 3: details } : { 1: code, 2: message });
}

function encode(fields: Readonly<Record<number, number | string | Buffer>>): Buffer {
  const writer = protobuf.Writer.create();
  for (const [field, value] of Object.entries(fields)) {
    const tag = Number(field) << 3;
    if (typeof value === "number") writer.uint32(tag).uint32(value);
    else writer.uint32(tag | 2).bytes(Buffer.from(value));
  }
  return Buffer.from(writer.finish());
}
