import type { WebClient } from "@slack/web-api";
import { type Check, type ConnectionState, Vitals } from "../../connections/connection.ts";
import { digestOf } from "../../core/digest.ts";
import type { Clock } from "../../core/time.ts";
import type { Channel, Letter } from "../channel.ts";
import type { News } from "../news.ts";
import { addressOf } from "../routes.ts";
import { codeOf, explain } from "./client.ts";
import { firstMessage, linkTo, type Message, reply } from "./messages.ts";

interface Memory {
  readonly channel?: string;
  /** Of the thread's first message, and a digest of what it shows. */
  readonly ts?: string;
  readonly shown?: string;
  /** Whether the thread has been told that another team has the topic. */
  readonly isHandedOver?: boolean;
}

const MOST_MENTIONS = 20;

/** A thread for each topic. Its first message shows how things stand, and replies tell what happened. */
export class SlackChannel implements Channel {
  readonly role = "notifier";
  readonly name: string;
  readonly address: string;
  readonly #client: WebClient;
  readonly #channel: string;
  readonly #vitals: Vitals;

  constructor(client: WebClient, channel: string, team: string, clock: Clock) {
    this.name = `Slack (${team})`;
    this.address = addressOf.slack(channel);
    this.#client = client;
    this.#channel = channel;
    this.#vitals = new Vitals(clock);
  }

  state(): ConnectionState {
    return this.#vitals.state();
  }

  async check(): Promise<Check[]> {
    const channel = this.#channel;
    const { team, response_metadata } = await this.#call(this.#client.auth.test());
    const scopes = response_metadata?.scopes ?? [];
    if (!scopes.includes("chat:write"))
      return [
        { outcome: "failed", text: "The bot token lacks the scope chat:write. Add it, and install the app again." },
      ];
    const signedIn: Check = { outcome: "ok", text: `The bot token may write in ${team}.` };
    const info = await this.#client.conversations
      .info({ channel })
      .catch((error) => (codeOf(error) === "missing_scope" ? undefined : explain(error)));
    const membership: Check = !info
      ? { outcome: "warning", text: `Without channels:read or groups:read, it cannot see if the app is in ${channel}.` }
      : info.channel?.is_member
        ? { outcome: "ok", text: `The app is in ${channel}.` }
        : { outcome: "failed", text: `The app is not in ${channel}. Invite it there with /invite.` };
    return [signedIn, membership];
  }

  async deliver(letter: Letter): Promise<"later" | undefined> {
    const { topic } = letter;
    const before = letter.memory as Memory;
    const isOurs = letter.isOwner || letter.isBackup;
    const audible = letter.news.filter(({ type }) => !topic.snoozedUntil || type === "containment.paused");
    const isMoot = !isOurs || topic.mergedInto || (topic.kind === "held-call" && topic.isOver);
    const isSilent = topic.snoozedUntil && audible.length === 0;
    if (!before.ts && (isMoot || isSilent)) return undefined;

    const elsewhere = topic.mergedInto || !isOurs ? await this.#otherThread(letter) : undefined;
    if (elsewhere === "coming") return "later";
    const memory = await this.#show(firstMessage(letter, elsewhere), before);
    if (memory !== before) await letter.save(memory);
    if (isSilent) return undefined;

    const isNew = memory.ts !== before.ts;
    // A first message that is new, or that is all there is to its topic, has said the rest.
    const isSaid = ({ type }: News): boolean => (isNew || topic.kind === "held-call") && type !== "approval.overdue";
    const news = isOurs ? audible.filter((one) => !isSaid(one)) : [];
    const footer = [
      ...(!isOurs && !before.isHandedOver ? ["The first suspect has changed, so another team has this now."] : []),
      ...(isOurs && before.isHandedOver ? ["This is back with your team."] : []),
      ...(news.some(({ type }) => type === "approval.overdue") ? mentions(letter.approvers) : []),
    ];
    if (news.length === 0 && footer.length === 0) return undefined;
    if (elsewhere) footer.push(linkTo(elsewhere, "Continued in this thread"));
    const isLoud = !topic.isOver && (news.some(({ urgent }) => urgent) || (isOurs && before.isHandedOver === true));
    const message = reply(news, footer);
    await this.#post({ ...message, text: message.text || (footer[0] ?? "") }, memory.ts, isLoud && !isNew);
    await letter.save({ ...memory, isHandedOver: !isOurs }, letter.news.at(-1));
    return undefined;
  }

  /** Posts the first message or edits it. If someone has deleted it, the thread begins again. */
  async #show(message: Message, memory: Memory): Promise<Memory> {
    const [channel, shown] = [this.#channel, digestOf(message)];
    if (shown === memory.shown) return memory;
    const edit = memory.ts && this.#client.chat.update({ channel, ts: memory.ts, ...message, parse: "none" });
    const edited = edit && (await this.#call(edit.catch(unlessGone)));
    return { ...memory, channel, shown, ts: edited ? memory.ts : await this.#post(message) };
  }

  async #post(message: Message, thread_ts?: string, reply_broadcast = false): Promise<string | undefined> {
    const inert = { parse: "none", unfurl_links: false, unfurl_media: false } as const;
    const place = thread_ts ? { thread_ts, reply_broadcast } : {};
    const request = { channel: this.#channel, ...message, ...inert, ...place };
    return (await this.#call(this.#client.chat.postMessage(request as Parameters<WebClient["chat"]["postMessage"]>[0])))
      .ts;
  }

  /** A link to where the topic goes on. */
  async #otherThread({ topic, threadsOf }: Letter): Promise<string | undefined> {
    const others = (await threadsOf(topic.mergedInto ?? topic.id)).filter(
      ({ address }) => address.startsWith(addressOf.slack("")) && (topic.mergedInto || address !== this.address),
    );
    const { channel, ts } =
      others.map(({ memory }) => memory as Memory).find((one) => one.ts && !one.isHandedOver) ?? {};
    if (!channel || !ts)
      return others.some(({ isComing, memory }) => isComing && !("ts" in memory)) ? "coming" : undefined;
    return (await this.#call(this.#client.chat.getPermalink({ channel, message_ts: ts }).catch(unlessGone)))?.permalink;
  }

  #call<Result>(call: Promise<Result>): Promise<Result> {
    return this.#vitals.watch(call.catch(explain));
  }
}

function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== "message_not_found") throw error;
}

function mentions(members: readonly string[]): string[] {
  const called = members.slice(0, MOST_MENTIONS).map((id) => `<@${id}>`);
  return called.length > 0 ? [`${called.join(" ")} can decide.`] : [];
}
