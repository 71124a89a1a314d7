import { z } from "zod";
import { SECOND } from "../../core/time.ts";
import type { DynatraceSettings } from "./settings.ts";
import {
  type Answer,
  answerOf,
  DynatraceFailure,
  failureOf,
  grailMetadata,
  jsonIn,
  MOST_RECORDS,
  MOST_RESULT_MB,
  recordsSchema,
  type Transport,
  unreadable,
} from "./transport.ts";

/** How long Grail holds a request open before it says "still running". */
const LONG_POLL_MS = 5 * SECOND;

const replySchema = z.object({
  state: z.string(),
  requestToken: z.string().nullish(),
  result: z.object({ records: recordsSchema, metadata: grailMetadata.prefault({}) }).nullish(),
});

export function grailApi({ url, token, timeout }: DynatraceSettings): Transport {
  const closing = new AbortController();
  const send = (method: string, path: string, signal: AbortSignal, body?: object): Promise<Response> =>
    fetch(`${url}/platform/storage/query/v1/query:${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) },
      body: body && JSON.stringify(body),
      redirect: "manual",
      signal,
    });

  async function run(query: string): Promise<Answer> {
    const signal = AbortSignal.any([closing.signal, AbortSignal.timeout(timeout)]);
    const limits = { maxResultRecords: MOST_RECORDS, maxResultBytes: MOST_RESULT_MB * 1e6 };
    const request = { query, ...limits, requestTimeoutMilliseconds: LONG_POLL_MS };
    let reply = await replyIn(await send("POST", "execute", signal, request));
    const ticket = `request-token=${encodeURIComponent(reply.requestToken ?? "")}`;
    try {
      while (reply.state === "RUNNING" || reply.state === "NOT_STARTED") {
        reply = await replyIn(await send("GET", `poll?${ticket}&request-timeout-milliseconds=${LONG_POLL_MS}`, signal));
      }
    } catch (error) {
      // A query that is left running goes on scanning.
      void send("POST", `cancel?${ticket}`, AbortSignal.timeout(LONG_POLL_MS)).catch(() => {});
      throw error;
    }
    if (reply.state !== "SUCCEEDED") throw new DynatraceFailure("unavailable", `The query ended as ${reply.state}.`);
    if (!reply.result) throw unreadable();
    return answerOf(reply.result.records, reply.result.metadata);
  }

  return { run, assistant: async () => undefined, close: async () => closing.abort() };
}

async function replyIn(response: Response): Promise<z.output<typeof replySchema>> {
  const text = await response.text();
  if (!response.ok) throw failureOf(response.status, text, response.headers.get("retry-after"));
  const { data } = replySchema.safeParse(jsonIn(text));
  if (!data) throw unreadable();
  return data;
}
