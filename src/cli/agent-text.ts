import type { CallTotals } from "../agents/ledger/totals.ts";
import type { Reason } from "../agents/reason.ts";
import type { AgentState } from "../agents/state.ts";
import { formatNumber, plural } from "../core/format.ts";
import { formatTotals } from "../core/money.ts";
import { describeSubject } from "../core/subject.ts";
import { costOf, worthOf } from "../reports/display/agents.ts";
import type { AgentView, LedgerEntry, RunView } from "../server/views.ts";
import { bold, dim, green, headedTable, oneLine, red, yellow } from "./output.ts";
import { localTime } from "./time-text.ts";

const ARGUMENTS_IN_A_LIST = 60;

const nameOf = (agent: AgentView): string => oneLine(describeSubject({ ...agent, subject: agent.name }));

const CONTROLS = { enforced: "guarded", shadow: "in shadow mode", observed: "only observed" };

export function stateText({ pause, control }: AgentState): string {
  if (!pause) return control === "enforced" ? green(CONTROLS[control]) : CONTROLS[control];
  return red(control === "enforced" ? "paused" : `paused, but ${CONTROLS[control]}, so its calls are not stopped`);
}

function valueText({ value, unvalued }: CallTotals): string {
  return formatTotals(value, unvalued);
}

export function agentsText(agents: readonly AgentView[], over: string): string {
  if (agents.length === 0) return "No agent has sent a trace or asked the guard yet.";
  const rows = agents.map((agent) => [
    nameOf(agent),
    stateText(agent),
    ...[agent.totals.calls, agent.totals.failed, agent.totals.tripped].map(formatNumber),
    valueText(agent.totals),
    costOf(agent.model),
  ]);
  const guessed = agents.flatMap(({ tools }) => tools).filter(({ basis }) => basis !== "declared").length;
  const hint = guessed > 0 ? ` To confirm ${plural(guessed, "undeclared tool")}, run: nightdesk agents NAME` : "";
  const heading = ["AGENT", "STATE", "CALLS", "FAILED", "TRIPPED", "VALUE", "MODEL COST"];
  return `${headedTable(heading, rows)}\n${dim(`Over the last ${over}.${hint}`)}`;
}

export function agentText(agent: AgentView): string {
  const { pause, tools, totals, model } = agent;
  const rows = tools.map(({ tool, effect, basis, totals }) => [
    oneLine(tool),
    effect,
    basis === "declared" ? basis : yellow(basis === "doubt" ? "assumed" : `guessed from its ${basis}`),
    formatNumber(totals.calls),
    valueText(totals),
  ]);
  const guesses = tools
    .filter(({ basis }) => basis !== "declared")
    .map(({ tool, effect }) => `  ${JSON.stringify(tool)}: { sideEffect: ${effect === "side-effect"} }`);
  return [
    `${bold(nameOf(agent))}  ${stateText(agent)}`,
    pause && `Paused by ${pause.actor} at ${localTime(pause.at)}: ${oneLine(pause.reason)}`,
    `Value ${valueText(totals)}; prevented ${formatTotals(totals.prevented)}; undone ${formatTotals(totals.undone)}; model cost ${costOf(model)}`,
    rows.length > 0 && headedTable(["TOOL", "CLASS", "WHY", "CALLS", "VALUE"], rows),
    guesses.length > 0 &&
      ["To confirm or correct the guesses, add these under the agent's `tools`:", ...guesses].join("\n"),
  ]
    .filter(Boolean)
    .join("\n");
}

function guardText({ guard }: LedgerEntry): string {
  if (!guard) return dim("observed");
  if (guard.decision === "allow") return guard.decision;
  return guard.enforced ? yellow(guard.approvedBy ? "approved" : guard.decision) : `would ${guard.decision}`;
}

const argumentsText = ({ args }: LedgerEntry): string => (args ? JSON.stringify(args) : "not recorded");
const outcomeText = ({ outcome, undone }: LedgerEntry): string => (undone ? "undone" : outcome);

export function ledgerTable(entries: readonly LedgerEntry[]): string {
  const rows = entries.map((entry) => {
    const args = argumentsText(entry);
    const shown = args.length > ARGUMENTS_IN_A_LIST ? `${args.slice(0, ARGUMENTS_IN_A_LIST)}…` : args;
    const { at, agent, runId, tool } = entry;
    return [
      localTime(at),
      describeSubject(agent),
      tool,
      outcomeText(entry),
      guardText(entry),
      worthOf(entry),
      runId,
      shown,
    ];
  });
  return headedTable(["AT", "AGENT", "TOOL", "OUTCOME", "GUARD", "VALUE", "RUN", "ARGUMENTS"], rows);
}

function reasonLines(reasons: readonly Reason[]): string[] {
  return reasons.flatMap(({ message, source }) => {
    if (!source) return [`    ${oneLine(message)}`];
    const { excerpt, start, end } = source;
    const quote = excerpt.slice(0, start) + red(excerpt.slice(start, end)) + excerpt.slice(end);
    return [`    ${oneLine(message)}`, `      > ${oneLine(quote)}`];
  });
}

export function runText({ steps, totals, model, truncated }: RunView): string {
  const lines = steps.flatMap((step) => [
    [
      dim(localTime(step.at)),
      bold(step.tool),
      argumentsText(step),
      outcomeText(step),
      guardText(step),
      worthOf(step),
      dim(step.callId),
    ]
      .filter(Boolean)
      .map(oneLine)
      .join("  "),
    ...reasonLines(step.guard?.reasons ?? step.broke),
    ...(step.guard?.lapse ? [`    ${oneLine(step.guard.lapse)}`] : []),
  ]);
  const sum = `${plural(totals.calls, "tool call")}, value ${valueText(totals)}; ${plural(model.calls, "model call")}, cost ${costOf(model)}.`;
  return [...lines, truncated ? `The latest ${sum}` : sum].join("\n");
}
