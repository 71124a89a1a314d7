import type * as types from "@slack/types";
import { plural } from "../../core/format.ts";
import { escapeForSlack } from "../../core/slack-text.ts";
import { describeSubject } from "../../core/subject.ts";
import { type Instant, SECOND, toMs } from "../../core/time.ts";
import { cut, type Letter } from "../channel.ts";
import type { News } from "../news.ts";
import type { Ask } from "../topics.ts";

/** Outside text goes only in `plain_text`, which Slack does not parse. `mrkdwn` holds our own words and links. */

export interface Message {
  readonly text: string;
  readonly blocks: types.KnownBlock[];
}

/** Slack refuses blocks of over about 13,000 characters in all, though it does not document that. */
const LIMITS = { section: 3000, header: 150, short: 300, prose: 1500, parts: 8, whole: 11_000 };
const CUT = "… [cut to fit Slack; the console has it all]";
/** These can hide text, or turn it around. */
const INVISIBLE = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]+/gu;

export function firstMessage(letter: Letter, elsewhere?: string): Message {
  const { topic, team, link, isOwner, isBackup } = letter;
  const facts = [
    topic.status.replace("-", " "),
    topic.kind === "incident" && `${topic.severity} severity`,
    describeSubject(topic),
    team && `team ${team}`,
    topic.acknowledgedBy && `acknowledged by ${topic.acknowledgedBy}`,
    topic.id,
  ];
  const asks = isOwner || isBackup ? topic.asks : [];
  const canAcknowledge = topic.kind === "incident" && !topic.isOver && !topic.acknowledgedBy;
  const footer = [
    `Opened ${dateOf(topic.openedAt)}`,
    topic.snoozedUntil && `snoozed until ${dateOf(topic.snoozedUntil)}`,
    link && linkTo(link, "Open in Nightdesk"),
    elsewhere && linkTo(elsewhere, "Continued in this thread"),
  ];
  const title = `${topic.kind === "incident" && topic.isOver ? "Resolved: " : ""}${topic.title}`;
  const head: types.KnownBlock[] = [
    { type: "header", text: plain([title], LIMITS.header, "… [cut]") },
    { type: "context", elements: [plain([facts.filter(Boolean).join(" · ")], LIMITS.short)] },
    ...(topic.summary.length > 0 ? [section(topic.summary, LIMITS.prose)] : []),
  ];
  const shown = asManyAsFit(asks.map(askBlocks), head);
  const hidden = asks.length - shown.length;
  return {
    text: fallbackOf(title),
    blocks: [
      ...head,
      ...shown.flat(),
      ...(hidden > 0 ? [ours(`No room here for ${plural(hidden, "more approval")}, which the console has.`)] : []),
      ...(canAcknowledge ? [actions([button("acknowledge", "Acknowledge", topic.id)])] : []),
      ours(footer.filter(Boolean).join(" · ")),
    ],
  };
}

function asManyAsFit<Part>(parts: readonly Part[], beside: readonly types.KnownBlock[] = []): Part[] {
  const few = parts.slice(0, LIMITS.parts);
  return few.filter((_, index) => JSON.stringify([beside, few.slice(0, index + 1)]).length <= LIMITS.whole);
}

function askBlocks({ id, digest, kind, title, details, expiresAt, needs }: Ask): types.KnownBlock[] {
  const lines = [title, ...details.map(({ label, text }) => (label ? `${label}: ${text}` : `    ${text}`))];
  const shown = section(lines);
  // A title sums up a list of calls, but nothing stands in for arguments or a caution that were cut off.
  const mustBeWhole = kind === "call" || kind === "action" || details.some(({ tone }) => tone === "caution");
  const isHidden = mustBeWhole && shown.text?.text.endsWith(CUT);
  const value = `${id} ${digest}`;
  const confirm = {
    title: plain(["Approve this?"]),
    text: plain([title], LIMITS.short),
    confirm: plain(["Approve"]),
    deny: plain(["Cancel"]),
  };
  return [
    { type: "divider" },
    shown,
    ...(needs ? [section([needs], LIMITS.prose)] : []),
    actions([
      ...(isHidden ? [] : [{ ...button("approve", "Approve", value), style: "primary" as const, confirm }]),
      { ...button("reject", "Reject", value), style: "danger" },
      ...(kind === "call" ? [] : [button("redirect", "Redirect", value)]),
    ]),
    ours(`Expires ${dateOf(expiresAt)}${isHidden ? ". It is too long to show, so approve it in the console." : ""}`),
  ];
}

/** However much has happened, it is one reply. */
export function reply(news: readonly News[], footer: readonly string[]): Message {
  const ranked = news
    .toReversed()
    .sort((a, b) => Number(b.urgent) - Number(a.urgent))
    .slice(0, LIMITS.parts)
    .map(({ position, text }) => ({ position, block: section([text], LIMITS.prose) }));
  const shown = asManyAsFit(ranked).sort((a, b) => a.position - b.position);
  const left = news.length - shown.length;
  const headline = news.findLast(({ urgent }) => urgent) ?? news.at(-1);
  return {
    text: fallbackOf(headline?.text ?? ""),
    blocks: [
      ...(left > 0 ? [ours(`Left out: ${plural(left, "other event")}, which the console has.`)] : []),
      ...shown.map(({ block }) => block),
      ...footer.map((text) => ({ type: "section" as const, text: markdown(text) })),
    ],
  };
}

export function redirectForm(value: string): types.ModalView {
  const element = { type: "plain_text_input", action_id: "note", multiline: true, max_length: 2000 } as const;
  return {
    type: "modal",
    callback_id: "redirect",
    private_metadata: value,
    title: plain(["Redirect"]),
    submit: plain(["Investigate again"]),
    blocks: [{ type: "input", block_id: "note", label: plain(["What should Nightdesk look at instead?"]), element }],
  };
}

export function notice(text: string): Message {
  return { text: fallbackOf(text), blocks: [section([text])] };
}

export function linkTo(url: string, label: string): string {
  return `<${escapeForSlack(url)}|${label}>`;
}

function plain(lines: readonly string[], limit = LIMITS.section, mark = CUT): types.PlainTextElement {
  const text = lines.map((line) => line.replace(INVISIBLE, " ")).join("\n");
  return { type: "plain_text", text: cut(text, limit, mark) || " ", emoji: false };
}

function section(lines: readonly string[], limit = LIMITS.section): types.SectionBlock {
  return { type: "section", text: plain(lines, limit) };
}

function markdown(text: string): types.MrkdwnElement {
  return { type: "mrkdwn", text, verbatim: true };
}

function ours(text: string): types.ContextBlock {
  return { type: "context", elements: [markdown(text)] };
}

function button(action_id: string, label: string, value: string): types.Button {
  return { type: "button", action_id, text: plain([label]), value };
}

function actions(elements: types.Button[]): types.ActionsBlock {
  return { type: "actions", elements };
}

/** In each reader's own time zone. */
function dateOf(at: Instant): string {
  return `<!date^${Math.floor(toMs(at) / SECOND)}^{date_short_pretty} at {time}|${at}>`;
}

/** What a phone's notification shows. Slack parses it, and an edit cannot turn unfurling off, so addresses are broken. */
function fallbackOf(text: string): string {
  return escapeForSlack(cut(text.replace(INVISIBLE, " ").replaceAll("://", "[:]//"), LIMITS.short));
}
