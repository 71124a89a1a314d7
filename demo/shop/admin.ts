import { digestOf } from "../../src/core/digest.ts";
import { failure, type Handler, type Reply, type Routes } from "./router.ts";

const KEYS_REMEMBERED = 1000;

/** Makes each route ask for the secret, and act once for each `Idempotency-Key`. */
export function adminRoutes(secret: string, routes: Routes): Routes {
  return Object.fromEntries(
    Object.entries(routes).map(([route, handler]) => [route, requireSecret(secret, oncePerKey(handler))]),
  );
}

function requireSecret(secret: string, handler: Handler): Handler {
  const expected = digestOf(`Bearer ${secret}`);
  return (call) =>
    digestOf(call.headers.authorization ?? "") === expected
      ? handler(call)
      : failure(401, "Send the shop's secret as a bearer token.");
}

function oncePerKey(handler: Handler): Handler {
  const seen = new Map<string, { readonly body: string; readonly reply: Reply | Promise<Reply> }>();
  return (call) => {
    const key = call.headers["idempotency-key"]?.toString();
    if (!key) return handler(call);
    const body = digestOf(call.body);
    const first = seen.get(key) ?? { body, reply: handler(call) };
    seen.set(key, first);
    const [oldest = ""] = seen.keys();
    if (seen.size > KEYS_REMEMBERED) seen.delete(oldest);
    return first.body === body ? first.reply : failure(422, "This Idempotency-Key was used with another body.");
  };
}
