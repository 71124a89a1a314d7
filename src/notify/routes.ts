import { digestOf } from "../core/digest.ts";
import { type SubjectRef, sameSubject } from "../core/subject.ts";
import { matches } from "../core/wildcard.ts";
import { SELF } from "../observe/records.ts";
import type { NotificationSettings, Team, WebhookSettings } from "./settings.ts";

/** A team, with the default route filled in. The default route itself has no name. */
export type Route = Omit<Team, "name" | "owns"> & { readonly name?: string };

/** A channel's lasting name in the state file, which holds no secret. */
export const addressOf = {
  slack: (channel: string): string => `slack ${channel}`,
  pagerduty: (key: string): string => `pagerduty ${digestOf(key).slice(0, 16)}`,
  webhook: ({ url }: WebhookSettings): string => `webhook ${digestOf(url).slice(0, 16)}`,
};

export function addressesOf({ slack, pagerduty, webhook }: Route): string[] {
  return [
    ...(slack ? [addressOf.slack(slack)] : []),
    ...(pagerduty ? [addressOf.pagerduty(pagerduty)] : []),
    ...(webhook ? [addressOf.webhook(webhook)] : []),
  ];
}

/** Whether each part of a subject fits its pattern. */
export function covers(patterns: SubjectRef, subject: SubjectRef): boolean {
  return (["subject", "environment", "namespace"] as const).every((part) => matches(patterns[part], subject[part]));
}

export function ownerOf(settings: NotificationSettings, subject: SubjectRef): Route {
  const owner = {
    ...settings.default,
    ...settings.teams.find(({ owns }) => owns.some((owned) => covers(owned, subject))),
  };
  if (addressesOf(owner).length > 0 || !sameSubject(subject, SELF)) return owner;
  // An alarm on Nightdesk itself must reach someone.
  return settings.teams.find((team) => addressesOf(team).length > 0) ?? owner;
}

/** Who hears of an approval that the owner has not answered: the owner again, unless it names another team. */
export function backupOf(settings: NotificationSettings, owner: Route): Route {
  const team = settings.teams.find(({ name }) => name === owner.escalateTo);
  return team ? { ...settings.default, ...team } : owner;
}

/** The Slack members who may decide about a subject. */
export function approversOf(settings: NotificationSettings, subject: SubjectRef, isOverdue: boolean): string[] {
  const owner = ownerOf(settings, subject);
  const routes = isOverdue ? [owner, backupOf(settings, owner)] : [owner];
  return Object.entries(settings.slack?.users ?? {})
    .filter(([, name]) => routes.some(({ approvers }) => approvers?.includes(name) ?? true))
    .map(([id]) => id);
}
