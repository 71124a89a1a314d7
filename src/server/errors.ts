import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import { Refusal, STATUSES } from "../core/errors.ts";
import type { Nightdesk } from "../nightdesk.ts";
import type { ErrorBody } from "./views.ts";

export function errorHandler({
  redact,
  onError,
}: Pick<Nightdesk, "redact" | "onError">): (
  error: FastifyError,
  request: FastifyRequest,
  reply: FastifyReply,
) => ErrorBody {
  return (error, _request, reply) => {
    const status = error instanceof Refusal ? STATUSES[error.kind] : (error.statusCode ?? 500);
    reply.code(status).type("application/json");
    if (status === 401) reply.header("www-authenticate", "Bearer");
    if (status === 429 || status === 503) reply.header("retry-after", "1");
    if (status !== 500) return { error: redact(error.message) };
    onError(error);
    return { error: "Something went wrong inside Nightdesk. Its log has the cause." };
  };
}
