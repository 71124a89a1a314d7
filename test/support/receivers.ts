import { createHmac } from "node:crypto";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { listen } from "./loopback.ts";

interface Fault {
  status: number;
  headers?: Record<string, string>;
}

/** A server that answers with its `faults` first. It answers nothing until `gate` resolves. */
async function startReceiver(accept: (body: string, headers) => number) {
  const state = { faults: [] as Fault[], gate: Promise.resolve(), attempts: [] as { body: string; headers }[] };
  const { url, close } = await listen(async (request, response) => {
    const body = await text(request);
    state.attempts.push({ body, headers: request.headers });
    await state.gate;
    const fault = state.faults.shift();
    response.writeHead(fault?.status ?? accept(body, request.headers), fault?.headers).end("{}");
  });
  onTestFinished(close);
  return Object.assign(state, { url });
}

const addressed = { routing_key: z.string().length(32), dedup_key: z.string().min(1).max(255) };
const pagerDutyEvent = z.discriminatedUnion("event_action", [
  z.object({ ...addressed, event_action: z.enum(["acknowledge", "resolve"]) }),
  z.object({
    ...addressed,
    event_action: z.literal("trigger"),
    payload: z.object({
      summary: z.string().min(1).max(1024),
      source: z.string().min(1),
      severity: z.enum(["critical", "error", "warning", "info"]),
      timestamp: z.iso.datetime().optional(),
    }),
    links: z.array(z.object({ href: z.url(), text: z.string() })).optional(),
  }),
]);

/** A stand-in for PagerDuty's Events API v2. `pages` has one entry for each time that someone would be woken. */
export async function startPagerDuty() {
  const pages = [];
  const receiver = await startReceiver((body) => {
    const { data: event } = pagerDutyEvent.safeParse(JSON.parse(body));
    if (!event || Buffer.byteLength(body) > 512 * 1024) return 400;
    const { routing_key, dedup_key, event_action } = event;
    const open = pages.find(
      (page) => page.routing_key === routing_key && page.dedup_key === dedup_key && page.status !== "resolved",
    );
    if (event_action === "trigger" && !open) pages.push({ ...event, status: "triggered" });
    if (event_action !== "trigger" && open) open.status = event_action === "resolve" ? "resolved" : "acknowledged";
    return 202;
  });
  return Object.assign(receiver, { pages });
}

/** A receiver that verifies deliveries as the manual says. */
export async function startWebhook() {
  const key = Buffer.from("a key for the tests' webhook");
  const events = [];
  const receiver = await startReceiver((body, headers) => {
    const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
    if (headers["webhook-signature"] !== `v1,${createHmac("sha256", key).update(signed).digest("base64")}`) return 401;
    events.push(JSON.parse(body));
    return 204;
  });
  return Object.assign(receiver, {
    events,
    settings: { url: receiver.url, secret: `whsec_${key.toString("base64")}` },
  });
}
