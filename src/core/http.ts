import { z } from "zod";
import type { Json } from "./json.ts";
import { positiveDuration } from "./schemas.ts";
import { SECOND, toMs } from "./time.ts";

const MAX_REPLY_BYTES = 256 * 1024;

/** The settings of an HTTP endpoint that an operator declares. */
export const endpointFields = {
  url: z.url({ protocol: /^https?$/, error: "expected an http:// or https:// URL" }),
  headers: z.record(z.string(), z.string()).default({}),
  timeout: positiveDuration.prefault("10s"),
};

export interface HttpCall {
  readonly method: string;
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Json;
  readonly timeout: number;
  /** Of the reply. Default: 256 KiB. */
  readonly maxBytes?: number;
}

export interface HttpReply {
  readonly status: number;
  readonly ok: boolean;
  readonly text: string;
  readonly truncated: boolean;
  /** How long the server asked to be left alone. */
  readonly retryAfterMs?: number;
}

/** Follows no redirect, so that only the declared URL is ever called. Throws when no answer comes. */
export async function callHttp(call: HttpCall): Promise<HttpReply> {
  const { method, url, headers, body, timeout, maxBytes = MAX_REPLY_BYTES } = call;
  const allHeaders = new Headers(headers);
  if (body !== undefined && !allHeaders.has("content-type")) allHeaders.set("content-type", "application/json");
  const response = await fetch(url, {
    method,
    headers: allHeaders,
    body: body === undefined ? undefined : JSON.stringify(body),
    redirect: "manual",
    signal: AbortSignal.timeout(timeout),
  });
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  const text = Buffer.concat(chunks).toString("utf8", 0, maxBytes);
  // It is a number of seconds, or a date on the server's own clock.
  const [wait, date] = [response.headers.get("retry-after") ?? "", response.headers.get("date") ?? ""];
  const retryAfterMs =
    Math.max(0, /^[\d.]+$/.test(wait) ? Number(wait) * SECOND : toMs(wait) - toMs(date)) || undefined;
  return { status: response.status, ok: response.ok, text, truncated: size > maxBytes, retryAfterMs };
}
