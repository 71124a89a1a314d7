import { z } from "zod";
import { endpointFields } from "../core/http.ts";
import { duration, positiveDuration } from "../core/schemas.ts";

const name = z.string().trim().min(1).max(100);

const plainUrl = endpointFields.url.refine(
  (url) => !/^\w+:\/\/[^/]*@/.test(url),
  "must not hold a user name or password",
);

const webhookSchema = z.strictObject({
  ...endpointFields,
  url: plainUrl,
  secret: z
    .string()
    .refine((secret) => secret.length >= 16, "use at least 16 characters")
    .describe("Signs each delivery"),
});

const slackChannel = z
  .string()
  .trim()
  .regex(/^[CG][A-Z\d]{2,}$/, "expected a channel's id, such as C0123ABCD, from the foot of its details in Slack");

const routingKey = z
  .string()
  .trim()
  .refine((key) => key.length === 32, "expected the 32 characters of an Events API v2 integration key");

/** In a team, what is left out comes from the default route, and `false` turns it off. */
const routeFields = {
  slack: slackChannel.or(z.literal(false)).optional().describe("The id of a Slack channel"),
  pagerduty: routingKey.or(z.literal(false)).optional().describe("A PagerDuty service's integration key"),
  webhook: z
    .union([webhookSchema, z.literal(false)], {
      error: "expected a url and a secret, and optionally headers and a timeout",
    })
    .optional(),
  approvers: z.array(name).optional().describe("Who may decide from Slack. Default: everyone in slack.users"),
  escalateTo: name.optional().describe("The team that also hears of an approval that nobody answers"),
};

const ownedFields = z.strictObject({
  subject: z.string().trim().default("*"),
  environment: z.string().trim().default("*"),
  namespace: z.string().trim().default("*"),
});

const teamSchema = z.strictObject({
  name,
  owns: z
    .array(z.union([z.string().transform((subject) => ownedFields.parse({ subject })), ownedFields]))
    .default([])
    .describe("Services and agents, where * stands for any text. The first team that matches is the owner"),
  ...routeFields,
});

const slackSchema = z
  .strictObject({
    botToken: z.string().trim().min(1).describe("The Bot User OAuth Token, which begins xoxb-"),
    appToken: z.string().trim().min(1).optional().describe("For Socket Mode, which needs no public URL"),
    signingSecret: z.string().trim().min(1).optional().describe("For presses that arrive over HTTP"),
    users: z
      .record(z.string().regex(/^[UW][A-Z\d]{2,}$/), name, {
        error: "expected a member id and a name, such as U0123ABCD: on-call",
      })
      .default({})
      .describe("Member ids, and the names that their decisions are recorded under. Nobody else can decide"),
    apiUrl: plainUrl.default("https://slack.com/api/"),
  })
  .refine(({ users, appToken, signingSecret }) => Object.keys(users).length === 0 || appToken || signingSecret, {
    error: "these users' presses cannot arrive; set appToken for Socket Mode, or signingSecret for HTTP",
  });

export const notificationsSchema = z
  .strictObject({
    consoleUrl: plainUrl
      .refine((url) => !/[?#|<>\s]/.test(url), "give the address alone: a sign-in link would be shown to everyone")
      .transform((url) => url.replace(/\/+$/, ""))
      .optional()
      .describe("Where people reach the console. Without it, messages have no link"),
    gather: duration.prefault("10s").describe("How long related news is collected before it is sent"),
    escalateAfter: positiveDuration.prefault("10m").describe("How long an approval may go unanswered"),
    slack: slackSchema.optional(),
    pagerduty: z.strictObject({ url: plainUrl.default("https://events.pagerduty.com/v2/enqueue") }).prefault({}),
    default: z.strictObject(routeFields).prefault({}).describe("For subjects that no team owns"),
    teams: z.array(teamSchema).default([]),
  })
  .superRefine(({ slack, teams, default: fallback }, context) => {
    const complain = (path: PropertyKey[], message: string): void =>
      context.addIssue({ code: "custom", path, message });
    const names = teams.map((team) => team.name);
    const people = Object.values(slack?.users ?? {});
    for (const [index, route] of [fallback, ...teams].entries()) {
      const path = index === 0 ? ["default"] : ["teams", index - 1];
      if (route.slack && !slack) complain([...path, "slack"], "a channel needs notifications.slack.botToken");
      if (route.escalateTo && !names.includes(route.escalateTo))
        complain([...path, "escalateTo"], `no team is called "${route.escalateTo}"`);
      for (const stranger of route.approvers?.filter((one) => !people.includes(one)) ?? [])
        complain([...path, "approvers"], `"${stranger}" is not a name in notifications.slack.users`);
    }
    for (const [index, one] of names.entries()) {
      if (names.indexOf(one) < index) complain(["teams", index, "name"], `"${one}" is used twice; rename one`);
    }
  });

export type NotificationSettings = z.output<typeof notificationsSchema>;
export type SlackSettings = z.output<typeof slackSchema>;
export type WebhookSettings = z.output<typeof webhookSchema>;
export type Team = z.output<typeof teamSchema>;
