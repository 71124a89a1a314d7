import { crc32 } from "node:zlib";
import protobuf from "protobufjs/minimal.js";
import { messageOf, Refusal, type RefusalKind } from "../core/errors.ts";
import type { Rejected } from "../telemetry/records.ts";
import type { Payload, Sender, TelemetryStore } from "../telemetry/store.ts";
import type { Share } from "./limits/allowance.ts";
import { type Gate, senderOf } from "./limits/gate.ts";

/** What the HTTP and gRPC receivers share. */
export interface ReceiverOptions {
  readonly store: Pick<TelemetryStore, "ingest">;
  readonly gate: Gate;
  /** Throws a `Refusal`, "unauthenticated" or "forbidden", for a sender that may not send. */
  authorise(authorizationHeader: string | undefined): Promise<Sender>;
}

/** Charged for each request, so that their number is bounded too. */
const REQUEST_BYTES = 64 * 1024;

/** A request that has been let in. Its share is to be released when it ends, in whatever way. */
export interface Admission {
  readonly sender: Sender & Pick<Payload, "lane">;
  readonly share: Share;
}

/** Turns a request away on its headers, before any of its body is read. */
export async function admit(
  { gate, authorise }: ReceiverOptions,
  address: string,
  authorization: string | undefined,
): Promise<Admission> {
  const key = senderOf(address, authorization);
  const refusal = gate.pace("telemetry", key);
  if (refusal) throw refusal;
  const sender = await gate.attempt(address, authorization ?? "", () => authorise(authorization));
  const share = gate.telemetry.open(key);
  share.grow(REQUEST_BYTES);
  return { sender: { ...sender, lane: crc32(key) }, share };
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

const FAILURES: Partial<Record<RefusalKind, Omit<Failure, "message">>> = {
  invalid: { httpStatus: 400, code: 3, retry: false },
  unauthenticated: { httpStatus: 401, code: 16, retry: false },
  forbidden: { httpStatus: 403, code: 7, retry: false },
  "too-large": { httpStatus: 413, code: 8, retry: false },
  // Not every exporter retries RESOURCE_EXHAUSTED.
  "too-fast": { ...UNAVAILABLE, httpStatus: 429 },
};

/** Whatever is not the sender's fault asks for a retry: after any other answer, an exporter drops the batch. */
export function failureOf(error: unknown): Failure {
  if (!(error instanceof Refusal)) return { ...UNAVAILABLE, message: `Not stored: ${messageOf(error)}` };
  return { ...(FAILURES[error.kind] ?? UNAVAILABLE), message: error.message };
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
