import { createHmac } from "node:crypto";
import { Vitals } from "../connections/connection.ts";
import { randomId } from "../core/digest.ts";
import { callHttp } from "../core/http.ts";
import type { JsonObject } from "../core/json.ts";
import { refOf } from "../core/subject.ts";
import { type Clock, SECOND, toInstant } from "../core/time.ts";
import { type Channel, type Letter, Undelivered } from "./channel.ts";
import { addressOf } from "./routes.ts";
import type { WebhookSettings } from "./settings.ts";

/** One POST for each piece of news, signed in the Standard Webhooks scheme. */
export function webhookChannel(settings: WebhookSettings, team: string, clock: Clock): Channel {
  const { secret } = settings;
  const key = secret.startsWith("whsec_") ? Buffer.from(secret.slice("whsec_".length), "base64") : secret;
  const vitals = new Vitals(clock);

  async function post(id: string, body: JsonObject): Promise<void> {
    const seconds = String(Math.floor(clock() / SECOND));
    const signature = createHmac("sha256", key)
      .update(`${id}.${seconds}.${JSON.stringify(body)}`)
      .digest("base64");
    const signing = { "webhook-id": id, "webhook-timestamp": seconds, "webhook-signature": `v1,${signature}` };
    const reply = await callHttp({ ...settings, method: "POST", headers: { ...settings.headers, ...signing }, body });
    if (!reply.ok) throw new Undelivered(`The webhook answered ${reply.status}.`, reply.retryAfterMs);
  }

  return {
    name: `Webhook (${team})`,
    role: "notifier",
    address: addressOf.webhook(settings),
    state: () => vitals.state(),
    async check() {
      const id = randomId("ping");
      await vitals.watch(post(id, { id, type: "ping", at: toInstant(clock()) }));
      return [{ outcome: "ok", text: "It accepted a signed ping." }];
    },
    async deliver(letter) {
      const wasHeardOf = "isBegun" in letter.memory;
      if (letter.topic.mergedInto && !wasHeardOf) return undefined;
      if (!wasHeardOf) await letter.save({ isBegun: true });
      for (const news of letter.news) {
        const { position: _, ...event } = news;
        await vitals.watch(post(news.id, { ...event, topic: viewOf(letter) }));
        await letter.save({ isBegun: true }, news);
      }
      return undefined;
    },
  };
}

function viewOf({ topic, team, link }: Letter): JsonObject {
  const { id, kind, title, severity, status, openedAt, summary, mergedInto, snoozedUntil } = topic;
  return {
    ...{ id, kind, title, severity, status, openedAt, summary: [...summary] },
    ...refOf(topic),
    team: team ?? null,
    url: link ?? null,
    mergedInto: mergedInto ?? null,
    snoozedUntil: snoozedUntil ?? null,
    approvals: topic.asks.map(({ id, kind, title, digest, expiresAt }) => ({ id, kind, title, digest, expiresAt })),
  };
}
