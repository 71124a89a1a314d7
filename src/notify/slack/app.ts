import { createHmac } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { WebClient } from "@slack/web-api";
import type { Connection } from "../../connections/connection.ts";
import { Refusal } from "../../core/errors.ts";
import type { Loop } from "../../core/repeat.ts";
import { isSameSignature, requireRecent } from "../../core/signature.ts";
import type { Clock } from "../../core/time.ts";
import type { Channel } from "../channel.ts";
import type { SlackSettings } from "../settings.ts";
import { SlackChannel } from "./channel.ts";
import { clientOptions } from "./client.ts";
import { hear, type PressContext } from "./presses.ts";
import { SlackSocket } from "./socket.ts";

/** One Slack app in one workspace. Making it contacts nothing. */
export class SlackApp {
  readonly #settings: SlackSettings;
  readonly #clock: Clock;
  readonly #client: WebClient;
  readonly #sockets: readonly SlackSocket[];

  constructor(settings: SlackSettings, clock: Clock) {
    this.#settings = settings;
    this.#clock = clock;
    this.#client = new WebClient(settings.botToken, clientOptions(settings));
    this.#sockets = settings.appToken ? [new SlackSocket(settings.appToken, clientOptions(settings), clock)] : [];
  }

  get connections(): readonly Connection[] {
    return this.#sockets;
  }

  channel(id: string, team: string): Channel {
    return new SlackChannel(this.#client, id, team, this.#clock);
  }

  listen(context: PressContext): Loop[] {
    return this.#sockets.map((one) => one.listen((payload) => hear(payload, this.#client, context), context.onError));
  }

  async hearOverHttp(headers: IncomingHttpHeaders, body: Buffer, context: PressContext): Promise<object | undefined> {
    this.#checkSignature(headers, body);
    return hear(JSON.parse(new URLSearchParams(body.toString()).get("payload") ?? "null"), this.#client, context);
  }

  #checkSignature(headers: IncomingHttpHeaders, body: Buffer): void {
    const { signingSecret } = this.#settings;
    if (!signingSecret) throw new Refusal("unauthenticated", "notifications.slack.signingSecret is not set.");
    const seconds = headers["x-slack-request-timestamp"];
    requireRecent("X-Slack-Request-Timestamp", seconds, this.#clock());
    const signature = createHmac("sha256", signingSecret).update(`v0:${seconds}:`).update(body).digest("hex");
    const [wanted, given] = [Buffer.from(`v0=${signature}`), Buffer.from(String(headers["x-slack-signature"]))];
    if (isSameSignature(given, wanted)) return;
    throw new Refusal("unauthenticated", "The signature is wrong. Check notifications.slack.signingSecret.");
  }
}
