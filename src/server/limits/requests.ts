import { type Readable, Transform } from "node:stream";
import { errorCodes, type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { MIB } from "../../core/bytes.ts";
import { Refusal } from "../../core/errors.ts";
import { isTooDeep, MAX_DEPTH } from "../../core/json.ts";
import { JsonMeter } from "../../core/json-meter.ts";
import { isForGuard } from "../api.ts";
import { type Gate, senderOf } from "./gate.ts";

declare module "fastify" {
  interface FastifyInstance {
    gate: Gate;
  }
}

/** Smaller bodies take no more memory than their connections do. */
const SMALL_BODY = 64 * 1024;
const MAX_VALUES = 2_000_000;

const senderIn = ({ ip, headers }: FastifyRequest): string => senderOf(ip, headers.authorization);

/** Holds every route of the API to its limits. The hooks take callbacks, since a promise would cost more than they do. */
export function limitRequests(api: FastifyInstance): void {
  const { gate } = api;
  api.addHook("onRequest", (request, _reply, done) =>
    done(gate.pace(isForGuard(request) ? "guard" : "API", senderIn(request))),
  );
  api.addHook("preParsing", (request, reply, payload, done) => {
    const { "content-length": length, "transfer-encoding": chunked, "content-encoding": packed } = request.headers;
    if (packed !== undefined && packed.toLowerCase() !== "identity") {
      done(new Refusal("invalid", "Only telemetry may be compressed. Send this body with no Content-Encoding."));
    } else done(null, chunked || Number(length) > SMALL_BODY ? metered(payload, request, reply) : payload);
  });
  // The guard has its own rule, by which a deep result is read and not refused. Bytes are left to their route's parser.
  api.addHook("preValidation", (request, _reply, done) => {
    const tooDeep = !isForGuard(request) && !Buffer.isBuffer(request.body) && isTooDeep(request.body);
    done(tooDeep ? nestedTooDeep() : undefined);
  });
  api.addHook("onError", (request, _reply, error, done) => {
    if (error instanceof errorCodes.FST_ERR_CTP_BODY_TOO_LARGE) {
      error.message = `The body is larger than ${request.routeOptions.bodyLimit / MIB} MiB, the limit of this route.`;
    }
    done();
  });
}

export function nestedTooDeep(): Refusal {
  return new Refusal("invalid", `The body is nested more than ${MAX_DEPTH} deep.`);
}

/** Charges a body to its sender as it arrives, and measures one that is long enough to hold too many values. */
function metered(payload: Readable, request: FastifyRequest, reply: FastifyReply): Readable {
  const share = request.server.gate.bodies.open(senderIn(request));
  reply.raw.once("close", share.release);
  const json = Number(request.headers["content-length"]) <= MAX_VALUES ? undefined : new JsonMeter(MAX_VALUES);
  const meter = new Transform({
    transform(chunk: Buffer, _encoding, next) {
      try {
        if (!request.raw.socket.destroyed) share.grow(chunk.length);
        json?.add(chunk);
      } catch (refusal) {
        return next(refusal as Refusal);
      }
      next(null, chunk);
    },
  });
  // The rest of a refused body is discarded, so that the answer can be read.
  return payload.pipe(meter).on("error", () => payload.resume());
}
