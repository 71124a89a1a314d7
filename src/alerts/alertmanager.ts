import { z } from "zod";
import { digestOf } from "../core/digest.ts";
import { Refusal } from "../core/errors.ts";
import { formatNumber } from "../core/format.ts";
import { instant } from "../core/schemas.ts";
import { toMs } from "../core/time.ts";
import type { Severity, SignalKind } from "../detect/signal.ts";
import { firstLabel, type Labels } from "../sources/naming.ts";
import type { Alert } from "./alert.ts";

/** Alertmanager's webhook, which Grafana's extends. Whatever is optional and odd is passed over, and the alert kept. */

export interface Notification {
  readonly alerts: readonly Alert[];
  /** Given when the whole group is over, though the message lists only a part of it. */
  readonly ended?: Pick<Alert, "vendor" | "group">;
}

const LONGEST_TEXT = 500;
const MAX_ALERTS = 50_000;
const ALERTS_PER_PART = 1000;

const scalar = z
  .union([z.string(), z.number(), z.boolean()])
  .transform((value) => String(value).replace(/\s+/g, " ").trim().slice(0, LONGEST_TEXT));
const text = scalar.catch("");
const texts = z
  .record(z.string(), text)
  .transform((record): Labels => Object.fromEntries(Object.entries(record).filter(([, value]) => value)))
  .catch({});
const status = text.transform((word) => word.toLowerCase());
/** Go's zero time, in the year 1, stands for none. */
const time = instant
  .transform(toMs)
  .refine((ms) => ms > 0)
  .optional()
  .catch(undefined);
const link = z
  .url({ protocol: /^https?$/ })
  .max(4000)
  .optional()
  .catch(undefined);

const alertSchema = z.object({
  status,
  labels: texts,
  annotations: texts,
  startsAt: time,
  fingerprint: text,
  generatorURL: link,
});

const messageSchema = z.object({
  alerts: z.array(alertSchema.optional().catch(undefined)),
  status,
  groupKey: z.string().transform(digestOf).optional().catch(undefined),
  truncatedAlerts: z.coerce.number().int().positive().optional().catch(undefined),
  commonLabels: texts,
  commonAnnotations: texts,
});

const listing = z.looseObject({ alerts: z.custom<unknown[]>(Array.isArray) });

/** These fire always, to prove that alerting works or to inhibit others. */
const HEARTBEATS = new Set(["Watchdog", "DeadMansSwitch", "InfoInhibitor"]);
/** Grafana raises these about a rule's query, under that rule's labels. */
const ABOUT_QUERIES = new Set(["DatasourceNoData", "DatasourceError"]);

const SEVERITY_WORDS: readonly (readonly [Severity, RegExp])[] = [
  ["critical", /^(critical|crit|fatal|emergency|disaster|page|p[01]|sev[01])$/i],
  ["low", /^(warning|warn|info|informational|notice|low|minor|none|ticket|p[3-5]|sev[3-5])$/i],
];
const KIND_WORDS: readonly (readonly [SignalKind, RegExp])[] = [
  ["errors", /error|fail|5xx/i],
  ["latency", /latency|slow|duration/i],
  ["resource", /cpu|memory|disk|oom|crash|restart|saturat/i],
  ["silence", /down|absent|unreachable|missing/i],
];

/** A long message as several short ones, since the guard and approvals wait while each is read and stored. */
export function partsOf(body: unknown): unknown[] {
  const { data: message } = listing.safeParse(body);
  if (!message || message.alerts.length <= ALERTS_PER_PART) return [body];
  if (message.alerts.length > MAX_ALERTS) {
    throw new Refusal("too-large", `The message has more than ${formatNumber(MAX_ALERTS)} alerts. Set \`max_alerts\`.`);
  }
  return Array.from({ length: Math.ceil(message.alerts.length / ALERTS_PER_PART) }, (_, part) => ({
    ...message,
    alerts: message.alerts.slice(part * ALERTS_PER_PART, (part + 1) * ALERTS_PER_PART),
  }));
}

export function parseNotification(vendor: string, body: unknown): Notification {
  const { data: message } = messageSchema.safeParse(body);
  const given = message?.alerts.filter((alert) => alert !== undefined) ?? [];
  if (!message || (given.length === 0 && message.alerts.length > 0)) {
    throw new Refusal("invalid", `Expected ${vendor}'s own webhook body, an object with a list of \`alerts\`.`);
  }
  const { groupKey: group, truncatedAlerts: cut } = message;
  const alerts = given.flatMap((alert): Alert[] => {
    const labels = { ...message.commonLabels, ...alert.labels };
    const rule = labels.alertname ?? "an unnamed alert";
    if (HEARTBEATS.has(rule)) return [];
    const isAboutQuery = ABOUT_QUERIES.has(rule);
    const severity = firstLabel(labels, ["severity", "priority"]) ?? "";
    return [
      {
        vendor,
        id: alert.fingerprint || digestOf(labels),
        status: (alert.status || message.status) === "resolved" ? "resolved" : "firing",
        name: isAboutQuery && labels.rulename ? `${rule} for ${labels.rulename}` : rule,
        summary: isAboutQuery
          ? "the rule's query gave no answer, which says nothing of the service itself"
          : firstLabel({ ...message.commonAnnotations, ...alert.annotations }, ["summary", "description", "message"]),
        severity: isAboutQuery ? "low" : (meaningOf(severity, SEVERITY_WORDS) ?? "high"),
        kind: isAboutQuery ? undefined : meaningOf(rule, KIND_WORDS),
        startsAt: alert.startsAt,
        labels,
        url: alert.generatorURL,
        group,
        cut,
      },
    ];
  });
  return { alerts, ...(cut && group && message.status === "resolved" && { ended: { vendor, group } }) };
}

function meaningOf<Meaning>(word: string, vocabulary: readonly (readonly [Meaning, RegExp])[]): Meaning | undefined {
  return vocabulary.find(([, pattern]) => pattern.test(word))?.[0];
}
