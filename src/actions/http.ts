import { z } from "zod";
import { messageOf } from "../core/errors.ts";
import { callHttp, endpointFields, type HttpCall } from "../core/http.ts";
import type { Effect } from "./effect.ts";
import type { ActionOutcome, Arguments } from "./proposal.ts";
import { fillJson, fillText, placeholdersIn } from "./template.ts";

/** These are a proxy's word that it gave up waiting, so the target may still have acted. */
const INCONCLUSIVE_STATUSES = new Set([502, 504]);
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|bad port|certificate/i;
const REPLY_CHARACTERS = 200;

export const httpSchema = z
  .strictObject({
    method: z
      .string()
      .toUpperCase()
      .pipe(z.enum(["POST", "PUT", "PATCH", "DELETE"]))
      .default("POST"),
    ...endpointFields,
    body: z.json().optional(),
  })
  .refine(({ url }) => !/^[^/]*\/\/[^/]*\{/.test(url), { error: "an argument cannot choose the host", path: ["url"] })
  .refine(({ headers }) => placeholdersIn(Object.values(headers)).length === 0, {
    error: "arguments go in the URL or the body, not in headers",
    path: ["headers"],
  });

export function httpEffect(http: z.output<typeof httpSchema>): Effect {
  const callWith = (values: Arguments): HttpCall => ({
    ...http,
    url: fillText(http.url, values, encodeSegment),
    body: http.body === undefined ? undefined : fillJson(http.body, values),
  });
  return {
    placeholders: placeholdersIn([http.url, http.body ?? null]),
    preview(values) {
      const { method, url, body } = callWith(values);
      return `${method} ${url}${body === undefined ? "" : `\n${JSON.stringify(body)}`}`;
    },
    async apply(values, idempotencyKey) {
      try {
        const headers = { ...http.headers, "Idempotency-Key": idempotencyKey };
        const { ok, status, text } = await callHttp({ ...callWith(values), headers });
        if (ok) return { kind: "done", detail: `The target answered ${status}.` };
        const detail = `The target answered ${status}${text ? `: ${text.slice(0, REPLY_CHARACTERS)}` : "."}`;
        return { kind: INCONCLUSIVE_STATUSES.has(status) ? "unknown" : "failed", detail };
      } catch (error) {
        return outcomeOfError(error);
      }
    },
  };
}

/** For a call that got no answer. */
export function outcomeOfError(error: unknown): ActionOutcome {
  const reason = messageOf(error);
  return { kind: NEVER_SENT.test(reason) ? "failed" : "unknown", detail: `The target did not answer: ${reason}.` };
}

function encodeSegment(value: string): string {
  if (/^\.*$/.test(value)) throw new Error(`"${value}" would change the URL's path`);
  return encodeURIComponent(value);
}
