import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { ZodError, z } from "zod";
import { messageOf } from "../../src/core/errors.ts";

const MAX_BODY_BYTES = 64 * 1024;

export interface Call {
  readonly headers: IncomingHttpHeaders;
  readonly body: unknown;
}

export interface Reply {
  readonly status: number;
  readonly body: unknown;
}

export type Handler = (call: Call) => Reply | Promise<Reply>;

/** Keyed by method and path, such as "POST /orders". */
export type Routes = Readonly<Record<string, Handler>>;

export function ok(body: unknown): Reply {
  return { status: 200, body };
}

export function failure(status: number, error: string): Reply {
  return { status, body: { error } };
}

export function routeOf({ method, url = "" }: IncomingMessage): string {
  return `${method} ${url.split("?")[0]}`;
}

/** Serves JSON on a free loopback port until the process ends or `signal` says so, and returns its URL. */
export async function listen(find: (route: string) => Handler | undefined, signal?: AbortSignal): Promise<string> {
  const server = createServer(async (request, response) => {
    const { status, body } = await answer(request, find(routeOf(request)));
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", signal }).unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function answer(request: IncomingMessage, handler: Handler | undefined): Promise<Reply> {
  if (!handler) return failure(404, `There is no ${routeOf(request)}.`);
  if (request.headers["transfer-encoding"]) return failure(411, "Send a Content-Length.");
  if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) return failure(413, "The body is over 64 KiB.");
  try {
    return await handler({ headers: request.headers, body: JSON.parse((await text(request)) || "{}") });
  } catch (error) {
    if (error instanceof ZodError) return failure(400, z.prettifyError(error));
    return failure(error instanceof SyntaxError ? 400 : 500, messageOf(error));
  }
}
