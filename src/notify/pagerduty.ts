import { Vitals } from "../connections/connection.ts";
import { callHttp } from "../core/http.ts";
import type { JsonObject } from "../core/json.ts";
import type { Redact } from "../core/redact.ts";
import { describeSubject } from "../core/subject.ts";
import { type Clock, SECOND } from "../core/time.ts";
import { type Channel, cut, type Letter, Undelivered } from "./channel.ts";
import { addressOf } from "./routes.ts";

/** "sending" may have arrived, so it is resolved like any other. */
type Pages = Record<string, "sending" | "triggered" | "acknowledged">;

interface Page {
  readonly summary: string;
  readonly isAnswered: boolean;
}

const LIMITS = { summary: 1024, source: 255, detail: 10_000 };

/** One service, through the Events API v2. */
export function pagerDutyChannel(
  { url, key }: { url: string; key: string },
  team: string,
  { clock, redact }: { clock: Clock; redact: Redact },
): Channel {
  const vitals = new Vitals(clock);
  async function post(event: JsonObject): Promise<void> {
    const body = { routing_key: key, ...event };
    const reply = await callHttp({ method: "POST", url, headers: {}, body, timeout: 10 * SECOND });
    if (reply.status === 202) return;
    const message = `PagerDuty answered ${reply.status}: ${cut(redact(reply.text), 300)}`;
    if (reply.status === 400) throw new Undelivered(`${message} Check the integration key.`, Infinity);
    throw new Undelivered(message, reply.retryAfterMs);
  }
  const send = (event_action: string, dedup_key: string, more: JsonObject = {}): Promise<void> =>
    vitals.watch(post({ event_action, dedup_key, ...more }));

  return {
    name: `PagerDuty (${team})`,
    role: "notifier",
    address: addressOf.pagerduty(key),
    state: () => vitals.state(),
    async check() {
      await send("resolve", "nightdesk-doctor");
      return [{ outcome: "ok", text: "It accepted an event that pages nobody. Only a real page proves the key." }];
    },
    async deliver(letter) {
      const pages = { ...letter.memory } as Pages;
      const note = (page: string, state: Pages[string]): Promise<void> =>
        letter.save(Object.assign(pages, { [page]: state }));
      const wanted = pagesOf(letter);
      for (const [page, { summary, isAnswered }] of wanted) {
        if (isAnswered && pages[page] && pages[page] !== "acknowledged") {
          await send("acknowledge", page);
          await note(page, "acknowledged");
        } else if (!isAnswered && (pages[page] ?? "sending") === "sending") {
          await note(page, "sending");
          await send("trigger", page, triggerOf(letter, summary));
          await note(page, "triggered");
        }
      }
      for (const page of Object.keys(pages).filter((one) => !wanted.has(one))) {
        await send("resolve", page);
        delete pages[page];
        await letter.save(pages);
      }
      return undefined;
    },
  };
}

/** The pages that should be open in this service now, by dedup key. */
function pagesOf({ topic, isOwner, isBackup, since }: Letter): Map<string, Page> {
  const pages = new Map<string, Page>();
  const { alarm, title, asks } = topic;
  if (!alarm) return pages;
  const isSnoozed = topic.snoozedUntil !== undefined;
  // An answer from before the incident came to this team was another team's.
  const isAnswered = alarm.answeredAt !== undefined && (isSnoozed || alarm.answeredAt > since);
  if (isOwner) pages.set(alarm.key, { summary: title, isAnswered });
  const ask = asks.find(({ overdue }) => overdue);
  if (isBackup && ask)
    pages.set(ask.id, { summary: `Nobody has answered "${ask.title}": ${title}`, isAnswered: isSnoozed });
  return pages;
}

function triggerOf({ topic, link }: Letter, summary: string): JsonObject {
  return {
    payload: {
      summary: cut(summary, LIMITS.summary),
      source: cut(describeSubject(topic), LIMITS.source),
      severity: topic.severity === "critical" ? "critical" : "error",
      timestamp: topic.openedAt,
      custom_details: {
        incident: topic.id,
        summary: cut(topic.summary.join("\n"), LIMITS.detail),
        awaiting: cut(topic.asks.map(({ title }) => title).join("\n"), LIMITS.detail),
      },
    },
    client: "Nightdesk",
    links: link ? [{ href: link, text: "Open in Nightdesk" }] : [],
  };
}
