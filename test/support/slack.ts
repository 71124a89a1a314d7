import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, vi } from "vitest";
import { WebSocketServer } from "ws";
import { z } from "zod";

const BOT_TOKEN = "xoxb-test-bot-token";
const APP_TOKEN = "xapp-test-app-token";
export const SIGNING_SECRET = "test-signing-secret";
export const CHANNEL = "C0ONCALL";
/** A member that the ready-made settings map to the name "on-call". */
export const ON_CALL = "U0ONCALL";

const plain = (max: number) =>
  z.strictObject({ type: z.literal("plain_text"), text: z.string().min(1).max(max), emoji: z.boolean().optional() });
const anyText = (max: number) =>
  plain(max).or(
    z.strictObject({ type: z.literal("mrkdwn"), text: z.string().min(1).max(max), verbatim: z.boolean().optional() }),
  );
const button = z.strictObject({
  type: z.literal("button"),
  action_id: z.string().max(255),
  text: plain(75),
  value: z.string().max(2000),
  style: z.enum(["primary", "danger"]).optional(),
  confirm: z.strictObject({ title: plain(100), text: anyText(300), confirm: plain(30), deny: plain(30) }).optional(),
});
const buttons = z
  .array(button)
  .min(1)
  .max(25)
  .refine((all) => new Set(all.map(({ action_id }) => action_id)).size === all.length);
export const messageBlocks = z
  .array(
    z.discriminatedUnion("type", [
      z.strictObject({ type: z.literal("header"), text: plain(150) }),
      z.strictObject({ type: z.literal("section"), text: anyText(3000) }),
      z.strictObject({ type: z.literal("context"), elements: z.array(anyText(3000)).min(1).max(10) }),
      z.strictObject({ type: z.literal("actions"), elements: buttons }),
      z.strictObject({ type: z.literal("divider") }),
    ]),
  )
  .max(50)
  .refine((blocks) => JSON.stringify(blocks).length <= 13_000, "msg_blocks_too_long");
const modal = z.object({
  type: z.literal("modal"),
  title: plain(24),
  submit: plain(24),
  private_metadata: z.string().max(3000),
  blocks: z.array(z.object({ type: z.literal("input"), block_id: z.string().max(255), label: plain(2000) })).max(100),
});

const textsOf = (blocks) => blocks.flatMap((block) => block.elements ?? [block]).flatMap((one) => one.text ?? []);

/**
 * A stand-in for Slack's Web API, Socket Mode and interactions. It refuses what Slack would, and a test that sends
 * it a malformed message fails. Start it before the stage, and give the stage `notifications: slack.notifications()`.
 */
export async function startSlack(channels = [CHANNEL]) {
  const malformed: string[] = [];
  const triggers = new Set<string>();
  const acks = new Map<string, (reply: unknown) => void>();
  let lastTs = 0;

  const find = ({ channel, ts }) => slack.messages.find((one) => one.channel === channel && one.ts === ts);
  const contentOf = (form) => {
    const blocks = JSON.parse(form.blocks ?? "[]");
    const { error } = messageBlocks.safeParse(blocks);
    if (error || !form.text || Buffer.byteLength(form.text) > 4000) {
      malformed.push(error?.message ?? "text is missing or too long");
      throw "invalid_blocks";
    }
    const parts = blocks.flatMap((block) => block.elements ?? [block.text]).filter(Boolean);
    return {
      blocks,
      text: form.text,
      /** All that a reader sees. */
      shown: textsOf(blocks)
        .map((one) => one.text ?? one)
        .join("\n"),
      /** Every mention and link that Slack would make. */
      markup: [form.text, ...parts.filter(({ type }) => type === "mrkdwn").map((one) => one.text)]
        .flatMap((parsed) => parsed.match(/<[^>]*>/g) ?? [])
        .filter((one) => !one.startsWith("<!date^")),
      /** The addresses that Slack would fetch for a preview. */
      unfurled:
        form.unfurl_links === "false" && form.unfurl_media === "false"
          ? []
          : (form.text.match(/https?:\/\/\S+/g) ?? []),
      buttons: parts.filter(({ type }) => type === "button"),
    };
  };
  const methods = {
    "auth.test": () => ({ team: "Stand-in", team_id: "T0TEST" }),
    "apps.connections.open": () => ({ url: `${slack.url.replace("http", "ws")}/socket` }),
    "conversations.info": () => ({ channel: { is_member: true } }),
    "chat.postMessage": (form) => {
      const ts = `1800000000.${String(++lastTs).padStart(6, "0")}`;
      const { channel, thread_ts, reply_broadcast } = form;
      slack.messages.push({ channel, ts, thread_ts, broadcast: reply_broadcast === "true", ...contentOf(form) });
      return { channel, ts };
    },
    "chat.update": (form) => {
      if (!find(form)) throw "message_not_found";
      Object.assign(find(form), contentOf(form));
      return { ts: form.ts };
    },
    "chat.postEphemeral": (form) => void slack.whispers.push({ user: form.user, ...contentOf(form) }),
    "chat.getPermalink": ({ channel, message_ts: ts }) => {
      if (!find({ channel, ts })) throw "message_not_found";
      return { permalink: `https://slack.test/archives/${channel}/p${ts.replace(".", "")}` };
    },
    "views.open": (form) => {
      if (!triggers.delete(form.trigger_id)) throw "invalid_trigger_id";
      const view = JSON.parse(form.view);
      if (!modal.safeParse(view).success) throw "invalid_arguments";
      slack.forms.push(view);
    },
  };

  const server = createServer(async (request, response) => {
    const method = request.url.replace("/api/", "");
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    slack.calls.push(method);
    const fault = method.startsWith("chat.") ? slack.faults.shift() : undefined;
    if (fault) return response.writeHead(fault.status, fault.headers).end();
    response.setHeader("content-type", "application/json").setHeader("x-oauth-scopes", slack.scopes.join(","));
    try {
      const token = method === "apps.connections.open" ? APP_TOKEN : BOT_TOKEN;
      if (request.headers.authorization !== `Bearer ${token}`) throw "invalid_auth";
      if (!methods[method]) throw "unknown_method";
      if (form.channel !== undefined && !channels.includes(form.channel)) throw "channel_not_found";
      response.end(JSON.stringify({ ok: true, ...methods[method](form) }));
    } catch (error) {
      response.end(JSON.stringify({ ok: false, error: String(error) }));
    }
  });
  const sockets = new WebSocketServer({ server }).on("connection", (socket) => {
    socket.on("message", (data) => {
      const { envelope_id, payload } = JSON.parse(data);
      acks.get(envelope_id)?.(payload);
    });
    socket.send(JSON.stringify({ type: "hello" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets.clients) socket.terminate();
    server.close().closeAllConnections();
    expect(malformed).toEqual([]);
  });
  const patiently = <Result>(look: () => Result) => vi.waitUntil(look, { timeout: 30_000, interval: 20 });

  const slack = {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The channels that the app is in. */
    channels,
    scopes: ["chat:write", "channels:read"],
    messages: [],
    whispers: [],
    forms: [],
    calls: [] as string[],
    /** HTTP answers for the next calls of chat.*. */
    faults: [] as { status: number; headers?: Record<string, string> }[],
    /** Set it to deliver presses over signed HTTP, in place of the socket. */
    http: undefined as { url: () => string; now: () => number; secret?: string } | undefined,

    /** The `notifications` section of a configuration, for Socket Mode. */
    notifications: (more: object = {}, app: object = {}) => ({
      gather: "0s",
      slack: {
        apiUrl: `${slack.url}/api`,
        botToken: BOT_TOKEN,
        appToken: APP_TOKEN,
        users: { [ON_CALL]: "on-call" },
        ...app,
      },
      default: { slack: channels[0] },
      ...more,
    }),
    threads: (channel?: string) =>
      slack.messages.filter((one) => !one.thread_ts && (channel ?? one.channel) === one.channel),
    repliesTo: ({ ts }) => slack.messages.filter(({ thread_ts }) => thread_ts === ts),
    /** As Slack does every few hours. */
    refresh() {
      for (const socket of sockets.clients)
        socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
      return Promise.all([...sockets.clients].map((socket) => once(socket, "close")));
    },

    /** Sends an interaction, and gives the body of its acknowledgement. */
    async deliver(payload: object) {
      if (slack.http) {
        const body = new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
        const seconds = String(Math.floor(slack.http.now() / 1000));
        const hmac = createHmac("sha256", slack.http.secret ?? SIGNING_SECRET).update(`v0:${seconds}:${body}`);
        const headers = {
          "content-type": "application/x-www-form-urlencoded",
          "x-slack-request-timestamp": seconds,
          "x-slack-signature": `v0=${hmac.digest("hex")}`,
        };
        const reply = await fetch(`${slack.http.url()}/api/v1/slack/interactions`, { method: "POST", headers, body });
        if (reply.status !== 200) throw new Error(`${reply.status}: ${await reply.text()}`);
        return JSON.parse((await reply.text()) || "{}");
      }
      const socket = await patiently(() => [...sockets.clients].findLast((one) => one.readyState === one.OPEN));
      const envelope_id = randomUUID();
      socket.send(JSON.stringify({ type: "interactive", envelope_id, payload, accepts_response_payload: true }));
      return new Promise((resolve) => acks.set(envelope_id, resolve));
    },

    /** Waits for a button with this label, and gives what Slack would send if a member pressed it. */
    async pressOf(label: string, user = ON_CALL) {
      const isIt = (one) => one.text.text === label;
      const message = await patiently(() => slack.messages.findLast((one) => one.buttons.some(isIt)));
      const { action_id, value } = message.buttons.find(isIt);
      const trigger_id = randomUUID();
      triggers.add(trigger_id);
      return {
        type: "block_actions",
        user: { id: user },
        team: { id: "T0TEST" },
        channel: { id: message.channel },
        container: { type: "message", channel_id: message.channel, message_ts: message.ts },
        trigger_id,
        actions: [{ type: "button", action_id, value }],
      };
    },
    press: async (label: string, user = ON_CALL) => slack.deliver(await slack.pressOf(label, user)),

    /** Waits for a form to open, and gives what Slack would send if a member filled in its one field. */
    async submissionOf(value: string, user = ON_CALL) {
      const view = await patiently(() => slack.forms.shift());
      const [{ block_id, element }] = view.blocks;
      const values = { [block_id]: { [element.action_id]: { type: element.type, value } } };
      return { type: "view_submission", user: { id: user }, view: { ...view, state: { values } } };
    },
  };
  return slack;
}
