import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseConfig } from "../config/load.ts";
import { approversOf, ownerOf } from "./routes.ts";

const everyVariable = new Proxy({}, { get: () => "x".repeat(32) });
const parse = (text: string) => parseConfig(text, "nightdesk.yaml", everyVariable).notifications;

test("the manual's example routes as the manual says", () => {
  const manual = readFileSync(new URL("../../docs/notifications.md", import.meta.url), "utf8");
  const settings = parse(/```yaml\r?\n(notifications:[^`]*)/.exec(manual)[1]);
  const subject = (name, environment = "prod") => ({ subject: name, environment, namespace: "" });
  expect(ownerOf(settings, subject("Payments-API"))).toMatchObject({
    name: "payments",
    webhook: settings.default.webhook,
  });
  expect(ownerOf(settings, subject("orders", "staging"))).toMatchObject({ name: "staging", pagerduty: false });
  expect(ownerOf(settings, subject("old-payments-api")).name).toBeUndefined();
  expect(approversOf(settings, subject("orders"), false)).toEqual(["U0123ABCD"]);
  expect(approversOf(settings, subject("orders"), true)).toEqual(["U0123ABCD", "U0456EFGH"]);
});

const slack = { botToken: "xoxb-test" };

test.each([
  [{}, "nothing would be sent"],
  [{ slack, default: { slack: "#alerts" } }, "expected a channel's id"],
  [{ default: { slack: "C0123" } }, "needs notifications.slack.botToken"],
  [{ default: { pagerduty: "short" } }, "32 characters"],
  [{ default: { webhook: { url: "https://a.test" } } }, "secret"],
  [{ slack: { ...slack, users: { U0123: "on-call" } }, default: { slack: "C0123" } }, "presses cannot arrive"],
  [{ slack: { ...slack, users: { "@on-call": "on-call" } }, default: { slack: "C0123" } }, "member id"],
  [{ slack, default: { slack: "C0123", approvers: ["nobody"] } }, '"nobody" is not a name'],
  [{ slack, default: { slack: "C0123", escalateTo: "nobody" } }, 'no team is called "nobody"'],
  [{ slack, default: { slack: "C0123" }, consoleUrl: "https://a.test/#code=1" }, "sign-in link"],
  [{ slack, default: { slack: "C0123" }, consoleUrl: "https://user:pass@a.test" }, "user name or password"],
])("%j is refused: %s", (notifications, problem) => {
  expect(() => parse(JSON.stringify({ notifications }))).toThrow(problem);
});
