import type { Integration, IntegrationContext } from "../connections/integrations.ts";
import { createRedactor } from "../core/redact.ts";
import type { Channel } from "./channel.ts";
import { pagerDutyChannel } from "./pagerduty.ts";
import type { Route } from "./routes.ts";
import type { NotificationSettings } from "./settings.ts";
import { webhookChannel } from "./webhook.ts";

export async function openNotifications(
  settings: NotificationSettings,
  { clock, redact: redactOthers }: IntegrationContext,
): Promise<Integration> {
  const routes: Route[] = [settings.default, ...settings.teams];
  const { botToken, appToken, signingSecret } = settings.slack ?? {};
  const keys = routes.flatMap(({ pagerduty, webhook }) => [pagerduty, webhook ? webhook.secret : undefined]);
  const redactOwn = createRedactor(
    [botToken, appToken, signingSecret, ...keys].filter((one) => typeof one === "string"),
  );
  const redact = (text: string): string => redactOthers(redactOwn(text));
  const slack = settings.slack && new (await import("./slack/app.ts")).SlackApp(settings.slack, clock);

  const channels = new Map<string, Channel>();
  for (const { name = "default", ...route } of routes) {
    const own = [
      route.slack && slack?.channel(route.slack, name),
      route.pagerduty && pagerDutyChannel({ ...settings.pagerduty, key: route.pagerduty }, name, { clock, redact }),
      route.webhook && webhookChannel(route.webhook, name, clock),
    ];
    for (const channel of own) if (channel && !channels.has(channel.address)) channels.set(channel.address, channel);
  }
  return {
    connections: [...(slack?.connections ?? []), ...channels.values()],
    outlets: [{ settings, channels: [...channels.values()], slack, redact }],
  };
}
