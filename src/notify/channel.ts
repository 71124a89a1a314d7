import type { Connection } from "../connections/connection.ts";
import { clip } from "../core/clip.ts";
import type { News } from "./news.ts";
import type { Topic } from "./topics.ts";

/** Somewhere that people are told: one Slack channel, one PagerDuty service or one webhook. */
export interface Channel extends Connection {
  readonly address: string;
  /** Brings the channel up to date. "later" asks for the same again shortly. */
  deliver(letter: Letter): Promise<"later" | undefined>;
}

/** All that a channel may say. Every text in it has been redacted. */
export interface Letter {
  readonly topic: Topic;
  /** What this channel has not been told. */
  readonly news: readonly News[];
  readonly team?: string;
  readonly link?: string;
  /** A channel that is neither belongs to a team that owned the topic earlier. */
  readonly isOwner: boolean;
  readonly isBackup: boolean;
  /** The position in the journal from which the topic has been this channel's business. */
  readonly since: number;
  /** Slack members to call on when an approval is overdue. */
  readonly approvers: readonly string[];
  /** What the channel last saved for this topic, or `{}`. */
  readonly memory: object;
  /** Durable once it resolves. With `told`, that news and all before it is not offered again. */
  save(memory: object, told?: News): Promise<void>;
  /** Every channel's thread of a topic, the newest first. */
  threadsOf(topic: string): Promise<{ address: string; memory: object; isComing: boolean }[]>;
}

/** A failure that says when to try again. Any other is retried with back-off. */
export class Undelivered extends Error {
  /** Infinity: sending the same again cannot work. */
  readonly retryAfterMs: number;

  constructor(message: string, retryAfterMs = 0) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** In a message, the mark says in words that there was more. */
export function cut(text: string, limit: number, mark = "… [cut]"): string {
  return clip(text, limit, mark);
}
