import fc from "fast-check";
import { expect, test } from "vitest";
import { messageBlocks } from "../../../test/support/slack.ts";
import { firstMessage, reply } from "./messages.ts";

const AT = "2027-03-01T12:00:00.000Z";
const piece = fc.constantFrom("<!channel>", "<https://a.test|b>", '"', "\n", "😀", "&", "\u202E", "x");
const text = fc.tuple(piece, fc.constantFrom(0, 1, 75, 1499, 4000)).map(([one, times]) => one.repeat(times));
const few = (item) => fc.array(item, { maxLength: 12 });
const ask = fc.record({
  kind: fc.constantFrom("action", "call", "undo"),
  title: text,
  details: few(fc.record({ label: fc.constant("Call"), text })),
});

test("whatever outside text holds, a message fits Slack's limits and makes no mention or link", () => {
  const news = few(fc.record({ text, urgent: fc.boolean(), position: fc.nat() }));
  const property = fc.property(text, few(text), few(ask), news, (title, summary, asks, told) => {
    const topic = {
      ...{ id: "inc-1", kind: "incident", status: "acting", severity: "high", openedAt: AT, title, summary },
      ...{ subject: title, environment: "", namespace: "" },
      asks: asks.map((one) => ({ ...one, id: "apr-1", digest: "0".repeat(64), expiresAt: AT })),
    };
    for (const { text, blocks } of [firstMessage({ topic, isOwner: true }), reply(told, [])]) {
      expect(messageBlocks.safeParse(blocks).error).toBeUndefined();
      expect(JSON.stringify(blocks)).not.toMatch(/\\ud[89ab]|"mrkdwn","text":"[^"]*<(?!!date)/);
      expect(text).not.toMatch(/[<>]/);
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(4000);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
