import { z } from "zod";
import { isSafeForSignIn, publicUrlSchema, ssoSchema } from "../access/settings.ts";
import { type Action, actionSchema, needsOf, undoerOf } from "../actions/catalogue.ts";
import { drillSchema } from "../actions/drills.ts";
import { agentsSchema, guardSchema } from "../agents/settings.ts";
import { grafanaSchema } from "../alerts/grafana-signature.ts";
import { approvalRulesSchema } from "../approvals/settings.ts";
import { messageOf } from "../core/errors.ts";
import { formatDuration } from "../core/format.ts";
import { entryOf } from "../core/maps.ts";
import { priceSchema } from "../core/prices.ts";
import { describeSubject } from "../core/subject.ts";
import { SECOND } from "../core/time.ts";
import { detectionSchema } from "../detect/settings.ts";
import { healthSchema } from "../health/settings.ts";
import { incidentSettingsSchema } from "../incidents/settings.ts";
import { lookupSettingsSchema } from "../investigate/lookups/lookups.ts";
import { modelSettingsSchema } from "../investigate/model/settings.ts";
import { probeSchema } from "../investigate/probes.ts";
import { covers } from "../notify/routes.ts";
import { notificationsSchema } from "../notify/settings.ts";
import { exportSchema } from "../observe/destinations.ts";
import { autonomySchema, ruleOver } from "../policy/autonomy.ts";
import { cloudLoggingSchema } from "../sources/cloud-logging/settings.ts";
import { dynatraceSchema } from "../sources/dynatrace/settings.ts";
import { clusterSchema, placeOf } from "../sources/kubernetes/settings.ts";
import { namingSchema } from "../sources/naming.ts";
import { prometheusSchema } from "../sources/prometheus/settings.ts";
import { retentionSchema } from "../telemetry/settings.ts";

const sections = z.strictObject({
  publicUrl: publicUrlSchema
    .optional()
    .describe("Where people reach the console, for links, sign-in and the Host check"),
  sso: ssoSchema.optional().describe("Single sign-on, by OpenID Connect"),
  detection: detectionSchema.prefault({}),
  subjects: namingSchema.prefault({}),
  grafana: grafanaSchema.optional(),
  dynatrace: dynatraceSchema.optional(),
  prometheus: prometheusSchema.optional(),
  cloudLogging: cloudLoggingSchema.optional(),
  kubernetes: z.array(clusterSchema).default([]),
  retention: retentionSchema.prefault({}),
  incidents: incidentSettingsSchema.prefault({}),
  approvals: approvalRulesSchema.default([]).describe("Where the owning team, or two people, must approve"),
  health: healthSchema.prefault({}),
  probes: z.array(probeSchema).default([]),
  actions: z.array(actionSchema).default([]),
  autonomy: autonomySchema.default([]).describe("Which actions run in shadow, ask a person, or run unasked"),
  drills: z.array(drillSchema).default([]),
  agents: agentsSchema.default([]),
  guard: guardSchema.prefault({}),
  model: modelSettingsSchema.prefault({}),
  lookups: lookupSettingsSchema.prefault({}),
  export: exportSchema.optional(),
  notifications: notificationsSchema.optional().describe("Who is told, through Slack, PagerDuty and webhooks"),
  prices: z.array(priceSchema).default([]),
});

type Sections = z.output<typeof sections>;
type Complain = (path: PropertyKey[], message: string) => void;

export const configSchema = sections.transform((config, context) => {
  const complain: Complain = (path, message) => context.addIssue({ code: "custom", path, message });
  checkNames(config, complain);
  checkReferences(config, complain);
  checkPlaces(config, complain);
  checkTimes(config, complain);
  checkRules(config, complain);
  const placed = withOneAddress(config);
  checkAccess(placed, complain);
  checkApprovals(config, complain);
  checkApprovalsOfFixes(config, complain);
  return placed;
});

export interface Config extends Sections {
  /** Values that must appear in nothing that Nightdesk shows or sends. */
  readonly secrets: readonly string[];
}

/** `publicUrl` and `notifications.consoleUrl` each stand in for the other. */
function withOneAddress(config: Sections): Sections {
  const { publicUrl, notifications } = config;
  if (!notifications) return config;
  const { consoleUrl = publicUrl } = notifications;
  const origin = consoleUrl && URL.canParse(consoleUrl) ? new URL(consoleUrl).origin : undefined;
  return { ...config, publicUrl: publicUrl ?? origin, notifications: { ...notifications, consoleUrl } };
}

function checkAccess({ sso, publicUrl, notifications }: Sections, complain: Complain): void {
  if (!sso) return;
  if (!publicUrl) complain(["sso"], "set publicUrl too, since the identity provider sends people back there");
  else if (!isSafeForSignIn(publicUrl)) complain(["sso"], "publicUrl must be https://, except on loopback");
  for (const team of Object.keys(sso.teams)) {
    if (!notifications?.teams.some(({ name }) => name === team))
      complain(["sso", "teams", team], "no team under notifications.teams has that name");
  }
}

function checkApprovals({ approvals, notifications, sso }: Sections, complain: Complain): void {
  const teams = notifications?.teams ?? [];
  const forOwners = approvals.findIndex(({ ownerOnly }) => ownerOnly);
  if (forOwners >= 0 && !teams.some(({ owns }) => owns.length > 0))
    complain(["approvals", forOwners, "ownerOnly"], "no team owns anything; list teams under notifications.teams");
  // Teams may be listed only to say who owns what.
  const isSilent =
    notifications && ![notifications.default, ...teams].some((one) => one.slack || one.pagerduty || one.webhook);
  if (isSilent && forOwners < 0)
    complain(["notifications"], "nothing would be sent; set slack, pagerduty or webhook under `default` or a team");
  if (sso?.nameClaim !== "email" || approvals.every(({ people }) => people === 1)) return;
  for (const [member, name] of Object.entries(notifications?.slack?.users ?? {})) {
    if (name.includes("@")) continue;
    const why = "or one person could approve twice, in Slack and in the console";
    complain(["notifications", "slack", "users", member], `use the e-mail address that they sign in with, ${why}`);
  }
}

/** A misspelt rule would let one person, or none, run a fix. One that covers calls may be meant for undeclared agents. */
function checkApprovalsOfFixes({ approvals, actions }: Sections, complain: Complain): void {
  if (actions.length === 0) return;
  for (const [index, rule] of approvals.entries()) {
    if (!rule.kinds.includes("fix") || rule.kinds.includes("call")) continue;
    if (actions.some(({ target }) => covers(rule, target))) continue;
    const targets = [...new Set(actions.map(({ target }) => describeSubject(target)))].join(", ");
    const mend = "check its subject and environment, or leave `fix` out of its kinds";
    complain(["approvals", index], `it would cover no fix, since \`actions\` has only ${targets}; ${mend}`);
  }
}

/** A fix needs this many buckets to show in the data and then stay healthy. */
const BUCKETS_TO_VERIFY = 12;

function checkTimes({ detection, incidents }: Sections, complain: Complain): void {
  const least = BUCKETS_TO_VERIFY * detection.bucket + detection.lateness;
  if (incidents.verifyWithin >= least) return;
  const mend = `set it to ${Math.ceil(least / SECOND)}s or more`;
  complain(
    ["incidents", "verifyWithin"],
    `too short to judge a fix on buckets of ${formatDuration(detection.bucket)}; ${mend}`,
  );
}

/** A misspelt rule would leave its operator believing in a limit that is not there. */
function checkRules({ autonomy, actions }: Sections, complain: Complain): void {
  for (const [index, rule] of autonomy.entries()) {
    if (actions.some((action) => ruleOver(autonomy, action) === rule)) continue;
    const mend = actions.some((action) => ruleOver([rule], action))
      ? "earlier rules take every action that it matches; move it up, or remove it"
      : "it matches nothing under `actions`; check its action and subject (agents have `autoUndo` and `incidents.pauseAgents`)";
    complain(["autonomy", index], mend);
  }
}

function checkNames(config: Sections, complain: Complain): void {
  for (const section of ["probes", "actions", "autonomy", "drills"] as const) {
    const names = config[section].map(({ name }) => name);
    for (const [index, name] of names.entries()) {
      if (names.indexOf(name) < index) complain([section, index, "name"], `"${name}" is used twice; rename one`);
    }
  }
}

function checkPlaces({ actions, kubernetes: clusters }: Sections, complain: Complain): void {
  const firstOn = new Map<string, Action>();
  for (const [index, action] of actions.entries()) {
    try {
      const workload = workloadOf(action, clusters);
      const first = workload === undefined ? action : entryOf(firstOn, workload, () => action);
      if (first.target.environment === action.target.environment) continue;
      const clash = `"${first.name}" acts on ${workload} for another environment`;
      complain(["actions", index, "target"], `${clash}; point this one at its own`);
    } catch (error) {
      complain(["actions", index, "kubernetes"], messageOf(error));
    }
  }
}

/** What an action on a platform changes, in words that are the same whichever action names it. */
function workloadOf({ kubernetes, cloudRun, target }: Action, clusters: Sections["kubernetes"]): string | undefined {
  if (cloudRun) return `the service ${cloudRun.project}/${cloudRun.region}/${cloudRun.service ?? target.subject}`;
  if (!kubernetes) return undefined;
  const { cluster, namespace, name } = placeOf(kubernetes, target, clusters);
  const where = [cluster.context ?? "this cluster", cluster.kubeconfig].filter(Boolean).join(" of ");
  return `the Deployment ${namespace}/${name} in ${where}`;
}

function checkReferences({ actions, probes, lookups }: Sections, complain: Complain): void {
  for (const [index, action] of actions.entries()) {
    for (const name of needsOf([action]).probes) {
      if (probes.some((probe) => probe.name === name && probe.kind === "state")) continue;
      complain(["actions", index], `it reads probes.${name}; declare a probe of that name, with \`kind: state\``);
    }
    for (const name of needsOf([action]).checks) {
      if (lookups.checks.some((check) => check.name === name && Object.keys(check.arguments).length === 0)) continue;
      complain(["actions", index], `it reads checks.${name}; declare it under \`lookups.checks\`, with no arguments`);
    }
    if (!action.undo) continue;
    const path = ["actions", index, "undo"];
    const undoer = undoerOf(action, actions);
    const given = Object.keys(action.undo.arguments);
    if (!undoer) complain([...path, "action"], `no action is called "${action.undo.action}"`);
    else if (!undoer.effect) complain([...path, "action"], `"${undoer.name}" takes no arguments, so it is no undo`);
    else if (undoer.target.environment !== action.target.environment) {
      complain([...path, "action"], `"${undoer.name}" acts on another environment`);
    } else if (undoer === action && given.length === 0) {
      complain(path, "this would repeat the action; give the `arguments` that take it back, or another `action`");
    } else {
      for (const name of given.filter((one) => !Object.hasOwn(undoer.arguments, one))) {
        complain([...path, "arguments", name], `"${undoer.name}" has no such argument`);
      }
    }
  }
}
