import type { Command } from "commander";
import { describeTally } from "../agents/containment/exposure.ts";
import { formatDuration, formatNumber, formatPercent, plural } from "../core/format.ts";
import { formatTotals } from "../core/money.ts";
import type { Insights, Recommendation } from "../server/views.ts";
import { Client } from "./client.ts";
import { bold, cyan, dim, headedTable, table } from "./output.ts";
import { type RemoteOptions, remoteCommand, show, showList } from "./remote.ts";

type Options = RemoteOptions & { readonly over: string };

export function register(program: Command): void {
  remoteCommand(program, "insights", "show times, money, verdicts and recurring causes")
    .option("--over <length>", "how far back to look", "30d")
    .action(async (options: Options) => {
      const client = await Client.connect(options);
      const insights = await client.get<Insights>(`/insights?over=${encodeURIComponent(options.over)}`);
      show(options, insights, () => insightsText(insights, options.over));
    });

  remoteCommand(program, "recommendations", "list what recurring causes suggest; none is ever applied")
    .option("--over <length>", "how far back to look", "30d")
    .action(async (options: Options) => {
      const client = await Client.connect(options);
      const items = await client.all<Recommendation>(`/recommendations?over=${encodeURIComponent(options.over)}`);
      const none = `No cause has recurred in the last ${options.over}.`;
      showList(options, { items }, () => items.map(recommendationText).join("\n\n"), none);
    });
}

function recommendationText({ title, reason, incidents, evidence, snippet }: Recommendation): string {
  const more = incidents > evidence.length ? `, and ${incidents - evidence.length} more` : "";
  const yaml = snippet?.trimEnd().split("\n") ?? [];
  return [
    bold(title),
    `  ${reason}`,
    dim(`  ${evidence.map(({ id }) => id).join(", ")}${more}`),
    ...(snippet ? ["  Merge into the configuration:", ...yaml.map((line) => cyan(`    ${line}`))] : []),
  ].join("\n");
}

function counted(counts: Readonly<Record<string, number | undefined>>): string {
  const parts = Object.entries(counts).map(([name, count = 0]) => `${formatNumber(count)} ${name}`);
  return parts.join(", ") || "none";
}

function insightsText(insights: Insights, over: string): string {
  const { incidents, times, money, guard, shadow, model, verdicts, recurring, recommendations } = insights;
  const { judged, rate, ...acceptance } = insights.acceptance;
  const shown = (ms: number | undefined): string => (ms === undefined ? "-" : formatDuration(ms));
  const stages = Object.entries(times).map(([stage, { median, p90, count }]) => [
    stage,
    shown(median),
    shown(p90),
    formatNumber(count),
  ]);
  return [
    `${bold(`${plural(incidents.total, "incident")} in the last ${over}`)}  ${incidents.total > 0 ? counted(incidents.byOutcome) : ""}`,
    headedTable(["TIME TO", "MEDIAN", "P90", "INCIDENTS"], stages),
    table([
      ["Prevented", describeTally(money.prevented)],
      ["Recovered", describeTally(money.recovered)],
      ["Lost", describeTally(money.lost)],
      [
        "Guard",
        `held or denied ${plural(guard.stopped, "call")}; value kept from running: ${formatTotals(guard.prevented)}`,
      ],
      [
        "Shadow mode",
        `would have held ${shadow.held} and denied ${shadow.denied}; value: ${formatTotals(shadow.value)}`,
      ],
      ["Model cost", `${formatTotals(model.cost, model.unpriced)}, in ${plural(model.calls, "call")}`],
    ]),
    table([
      ["Accepted", `${rate === undefined ? "-" : formatPercent(rate)} of ${judged} judged (${counted(acceptance)})`],
      ["Self-check", counted(verdicts.selfCheck)],
      ["Model's review", counted(verdicts.review)],
      ["Verification", counted(verdicts.verification)],
    ]),
    recurring.length > 0 &&
      table([
        ["TIMES", "RECURRING CAUSE"].map(dim),
        ...recurring.map((one) => [formatNumber(one.incidents), `${one.title} ${dim(one.environment)}`]),
      ]),
    recommendations.length > 0 && dim("See what to do about them with: nightdesk recommendations"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
