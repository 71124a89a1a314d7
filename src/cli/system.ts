import type { Command } from "commander";
import type { InboxApproval } from "../approvals/approval.ts";
import type { IntegrationView } from "../connections/connection.ts";
import { Refusal } from "../core/errors.ts";
import { formatDuration, formatNumber, formatPercent } from "../core/format.ts";
import { describeSubject, subjectKey } from "../core/subject.ts";
import type { HealthView } from "../health/alarm.ts";
import type { IncidentSummary } from "../incidents/incident.ts";
import type { Freeze } from "../policy/freeze.ts";
import { headline, WORST_FIRST } from "../reports/display/headline.ts";
import { HEALTH } from "../reports/display/labels.ts";
import { ownTroubles } from "../reports/display/own-health.ts";
import type { SubjectView } from "../server/views.ts";
import type { Edge } from "../sources/source.ts";
import { questionText } from "./approval-text.ts";
import { Client } from "./client.ts";
import { edgeTable } from "./evidence-text.ts";
import { incidentTable } from "./incident-table.ts";
import { badge, dim, green, headedTable, oneLine, red } from "./output.ts";
import { freezeText } from "./oversight.ts";
import { type RemoteOptions, remoteCommand, show, showList } from "./remote.ts";
import { ago } from "./time-text.ts";

const SHOWN_QUESTIONS = 3;
const NO_SUBJECTS = "No telemetry yet. Point an OTLP exporter at the server.";

export function register(program: Command): void {
  remoteCommand(program, "status", "show what needs a decision, what is open and what is unwell").action(status);
  remoteCommand(program, "subjects [name]", "list services and agents with their health, or show one's calls").action(
    subjects,
  );
  remoteCommand(program, "integrations", "list outside connections, and how each last answered").action(
    async (options: RemoteOptions) => {
      const items = await (await Client.connect(options)).all<IntegrationView>("/integrations");
      showList(options, { items }, integrationTable, "No integration is configured. `nightdesk init` lists them.");
    },
  );
}

async function status(options: RemoteOptions): Promise<void> {
  const client = await Client.connect(options);
  const [approvals, incidents, subjects, integrations, freeze, health] = await Promise.all([
    client.all<InboxApproval>("/approvals?status=pending"),
    client.all<IncidentSummary>("/incidents?status=open"),
    client.all<SubjectView>("/subjects"),
    client.all<IntegrationView>("/integrations"),
    client.get<Freeze>("/freeze"),
    client.get<HealthView>("/health"),
  ]);
  const summary = headline({ subjects, incidents, approvals }, true);
  const unwell = subjects.filter(({ health }) => health !== "healthy" && health !== "learning");
  const failing = integrations.filter(({ status }) => status === "failing");
  show(options, { headline: summary.text, approvals, incidents, subjects, integrations, freeze, health }, () =>
    [
      ...ownTroubles(health).map(({ title, text }) => `${red(`${oneLine(title)}.`)} ${oneLine(text)}`),
      `${badge(summary)}  ${dim(summary.detail)}`,
      freeze.on && freezeText(freeze),
      ...approvals.slice(0, SHOWN_QUESTIONS).map(questionText),
      approvals.length > SHOWN_QUESTIONS && dim("See the rest with: nightdesk approvals"),
      incidents.length > 0 && incidentTable(incidents),
      unwell.length > 0 && subjectTable(unwell),
      failing.length > 0 && integrationTable(failing),
    ]
      .filter(Boolean)
      .join("\n\n"),
  );
}

async function subjects(name: string | undefined, options: RemoteOptions): Promise<void> {
  const client = await Client.connect(options);
  const all = await client.all<SubjectView>("/subjects");
  if (name === undefined) return showList(options, { items: all }, subjectTable, NO_SUBJECTS);
  const items = all.filter((one) => one.name.toLowerCase() === name.trim().toLowerCase());
  if (items.length === 0) {
    throw new Refusal("not-found", `There is no subject called ${name}. \`nightdesk subjects\` lists them.`);
  }
  const keys = new Set(items.map((one) => subjectKey({ ...one, subject: one.name })));
  const edges = (await client.all<Edge>("/edges")).filter(
    ({ caller, callee }) => keys.has(subjectKey(caller)) || keys.has(subjectKey(callee)),
  );
  const calls = edges.length > 0 ? `\n\n${edgeTable(edges)}\n${dim("Calls are over the last day.")}` : "";
  show(options, { items, edges }, () => subjectTable(items) + calls);
}

function subjectTable(subjects: readonly SubjectView[]): string {
  const rank = ({ health }: SubjectView): number => WORST_FIRST.indexOf(health);
  return headedTable(
    ["SUBJECT", "KIND", "HEALTH", "VERSION", "REQUESTS", "ERRORS", "P95", "SEEN", "INCIDENT"],
    subjects
      .toSorted((a, b) => rank(a) - rank(b))
      .map(({ traffic, ...one }) => [
        describeSubject({ ...one, subject: one.name }),
        one.kind,
        badge(HEALTH[one.health]),
        one.version || "-",
        ...(traffic
          ? [`${formatNumber(traffic.perSecond)}/s`, formatPercent(traffic.errorRate), formatDuration(traffic.p95Ms)]
          : ["-", "-", "-"]),
        ago(one.lastSeenAt),
        one.incidentId ?? "",
      ]),
  );
}

function integrationTable(integrations: readonly IntegrationView[]): string {
  const colours = { ok: green, failing: red, untried: dim };
  const rows = integrations.map(({ name, role, status, since, problem = "" }) => [
    name,
    role,
    colours[status](status),
    since ? ago(since) : "-",
    problem,
  ]);
  return headedTable(["INTEGRATION", "ROLE", "STATE", "SINCE", "PROBLEM"], rows);
}
