import type { IncomingMessage } from "node:http";
import { finished } from "node:stream";
import { errorCodes, type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { Refusal } from "../core/errors.ts";
import { free } from "../core/free.ts";
import { bodyTooLarge, LIMITS } from "../telemetry/otlp/limits.ts";
import type { OtlpSignal } from "../telemetry/records.ts";
import type { Payload } from "../telemetry/store.ts";
import type { Share } from "./limits/allowance.ts";
import {
  admit,
  encodeResponse,
  encodeStatus,
  type Failure,
  failureOf,
  RETRY_AFTER_SECONDS,
  type ReceiverOptions,
} from "./otlp-receiver.ts";

const PROTOBUF = "application/x-protobuf";

const ENCODINGS = new Map<string, Payload["encoding"]>([
  [PROTOBUF, "protobuf"],
  ["application/protobuf", "protobuf"],
  ["application/json", "json"],
]);

const BAD_TYPE = `Content-Type must be ${PROTOBUF} or application/json.`;

const REJECTED_FIELDS: Readonly<Record<OtlpSignal, string>> = {
  traces: "rejectedSpans",
  metrics: "rejectedDataPoints",
  logs: "rejectedLogRecords",
};

/** OTLP/HTTP, as an encapsulated Fastify plugin. Bodies go to the store unparsed, so this thread stays free. */
export async function otlpHttp(app: FastifyInstance, options: ReceiverOptions): Promise<void> {
  async function receive(signal: OtlpSignal, request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    const { sender, share } = await admit(options, request.ip, request.headers.authorization);
    try {
      const encoding = encodingOf(request);
      if (!encoding) return refuse(request, reply, unsupported(BAD_TYPE));
      const compression = request.headers["content-encoding"]?.toLowerCase() || "identity";
      const gzip = compression === "gzip";
      if (!gzip && compression !== "identity") {
        return refuse(request, reply, unsupported("Content-Encoding must be gzip, or left out."));
      }
      const body = await readBody(request.raw, share);
      const rejected = await options.store.ingest({ signal, encoding, gzip, body, ...sender });
      if (encoding === "protobuf") return reply.type(PROTOBUF).send(encodeResponse(rejected));
      const partialSuccess = { [REJECTED_FIELDS[signal]]: String(rejected.count), errorMessage: rejected.reason };
      return sendJson(reply, rejected.count === 0 ? {} : { partialSuccess });
    } finally {
      share.release();
    }
  }

  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request, _body, done) => done(null));
  app.setErrorHandler((error, request, reply) => {
    // Fastify itself turns away a Content-Type that is malformed.
    if (error instanceof errorCodes.FST_ERR_CTP_INVALID_MEDIA_TYPE)
      return refuse(request, reply, unsupported(BAD_TYPE));
    if (!(error instanceof Refusal)) request.log.error(error);
    return refuse(request, reply, failureOf(error));
  });
  for (const signal of ["traces", "metrics", "logs"] as const) {
    app.post(`/v1/${signal}`, (request, reply) => receive(signal, request, reply));
  }
}

function encodingOf(request: FastifyRequest): Payload["encoding"] | undefined {
  return ENCODINGS.get(request.headers["content-type"]?.split(";")[0]?.trim().toLowerCase() ?? "");
}

/** After a refusal the rest is discarded, so that the answer can be read. */
function readBody(message: IncomingMessage, share: Share): Promise<Buffer> {
  if (Number(message.headers["content-length"]) > LIMITS.bodyBytes) return Promise.reject(bodyTooLarge());
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;

    function collect(chunk: Buffer): void {
      size += chunk.length;
      try {
        if (size > LIMITS.bodyBytes) throw bodyTooLarge();
        share.grow(chunk.length);
        chunks.push(chunk);
      } catch (refusal) {
        stop(refusal);
      }
    }

    function stop(refusal?: unknown): void {
      message.off("data", collect);
      const received = chunks.splice(0);
      if (refusal) reject(refusal);
      else resolve(Buffer.concat(received));
      free(received);
    }

    message.on("data", collect);
    finished(message, (error) => stop(error ? new Refusal("busy", "The request was cut off.") : undefined));
  });
}

function unsupported(message: string): Failure {
  return { ...failureOf(new Refusal("invalid", message)), httpStatus: 415 };
}

function refuse(request: FastifyRequest, reply: FastifyReply, failure: Failure): FastifyReply {
  reply.code(failure.httpStatus);
  if (failure.retry) reply.header("retry-after", RETRY_AFTER_SECONDS);
  if (failure.httpStatus === 401) reply.header("www-authenticate", "Bearer");
  if (encodingOf(request) === "protobuf") return reply.type(PROTOBUF).send(encodeStatus(failure));
  return sendJson(reply, { code: failure.code, message: failure.message });
}

/** As bytes, or Fastify adds a charset, and some exporters compare the type exactly. */
function sendJson(reply: FastifyReply, body: object): FastifyReply {
  return reply.type("application/json").send(Buffer.from(JSON.stringify(body)));
}
