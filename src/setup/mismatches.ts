import { settingsOf, UNDECLARED, undeclaredWarning } from "../agents/settings.ts";
import { fingerprintOf } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import type { Check } from "../connections/connection.ts";
import { describeSubject, type SubjectRef, sameSubject } from "../core/subject.ts";
import { covers } from "../notify/routes.ts";
import type { Server } from "./test-span.ts";

type Listed = Omit<SubjectRef, "subject"> & { readonly name: string; readonly kind: string };

/** What is validly declared and would silently never be used, because the running server sees something else. */
export async function mismatches(config: Config, server: Server): Promise<Check[]> {
  const { fingerprint } = await server.get<{ fingerprint: string }>("/configuration");
  const seen = (await server.all<Listed>("/subjects")).map((one) => ({ ...one, subject: one.name }));
  const agents = seen.filter(({ kind }) => kind === "agent");
  const stale = "The server runs with another configuration than this one. Restart it to use this one.";
  return [
    ...(fingerprint === fingerprintOf(config) ? [] : [stale]),
    ...[...config.actions, ...config.probes].flatMap(({ name, target }) => misaimed(name, target, seen)),
    ...agents.flatMap((agent) => uncovered(agent, config)),
    ...idleApprovalRules(config, agents),
  ].map((text) => ({ outcome: "warning", text }));
}

function misaimed(name: string, target: SubjectRef, seen: readonly SubjectRef[]): string[] {
  if (seen.length === 0 || seen.some((one) => sameSubject(one, target))) return [];
  const namesakes = seen.filter(({ subject }) => subject === target.subject);
  const hint =
    namesakes.length === 0
      ? `Nothing called ${target.subject} has sent any. \`nightdesk subjects\` lists what has.`
      : `Write ${namesakes.map(asTarget).join(" or ")}.`;
  return [`The target of ${name}, ${describeSubject(target)}, matches no telemetry. ${hint}`];
}

function asTarget({ subject, environment, namespace }: SubjectRef): string {
  const parts = Object.entries({ subject, environment, namespace }).filter(([, value]) => value);
  return `\`{ ${parts.map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join(", ")} }\``;
}

/** A misspelt one leaves any approver to decide alone. It cannot be refused at start-up, since its agent may come later. */
function idleApprovalRules({ approvals, actions }: Config, agents: readonly SubjectRef[]): string[] {
  const targets = actions.map(({ target }) => target);
  const stakes = { fix: targets, undo: [...targets, ...agents], call: agents };
  return approvals.flatMap((rule, index) =>
    rule.kinds.some((kind) => stakes[kind].some((subject) => covers(rule, subject)))
      ? []
      : `Rule ${index + 1} under \`approvals\` matches no action's target and no agent seen, so it protects nothing.`,
  );
}

function uncovered(agent: SubjectRef, { agents }: Config): string[] {
  if (agents.length === 0) return [];
  const entry = settingsOf(agents, agent);
  if (entry === UNDECLARED) return [undeclaredWarning(agent)];
  const hasUndo = [...entry.tools.values()].some(({ undo }) => undo);
  if (!hasUndo || (entry.environment ?? "") === agent.environment) return [];
  return [
    `Calls of ${describeSubject(agent)} cannot be undone until its entry has \`environment: ${agent.environment}\`.`,
  ];
}
