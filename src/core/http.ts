import { z } from "zod";
import type { Json } from "./json.ts";
import { positiveDuration } from "./schemas.ts";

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
}

export interface HttpReply {
  readonly status: number;
  readonly ok: boolean;
  readonly text: string;
  readonly truncated: boolean;
}

/** Follows no redirect, so that only the declared URL is ever called. Throws when no answer comes. */
export async function callHttp({ method, url, headers, body, timeout }: HttpCall): Promise<HttpReply> {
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
    if (size > MAX_REPLY_BYTES) break;
  }
  const text = Buffer.concat(chunks).toString("utf8", 0, MAX_REPLY_BYTES);
  return { status: response.status, ok: response.ok, text, truncated: size > MAX_REPLY_BYTES };
}
