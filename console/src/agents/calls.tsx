import "./agents.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { CallOutcome, LedgerEntry, UsageEntry } from "../../../src/agents/ledger/entry.ts";
import { formatNumber } from "../../../src/core/format.ts";
import { formatMoney } from "../../../src/core/money.ts";
import { worthOf } from "../../../src/reports/display/agents.ts";
import type { Label } from "../../../src/reports/display/labels.ts";
import { Badge, SubjectName } from "../ui/badges.tsx";
import { type Column, Records } from "../ui/records.tsx";
import { Time, zoneName } from "../ui/time.tsx";
import { runHref } from "../ui/url.ts";

const ARGUMENTS_IN_A_LIST = 160;

export const OUTCOME: Record<CallOutcome, Label> = {
  held: { text: "Held", tone: "warn" },
  blocked: { text: "Blocked", tone: "bad" },
  running: { text: "Running", tone: "accent" },
  ok: { text: "OK", tone: "neutral" },
  failed: { text: "Failed", tone: "bad" },
  unknown: { text: "Unknown", tone: "warn" },
};

/** What the guard or the limits made of a call, where that is news. */
function rulingOf({ guard, broke }: LedgerEntry): string | undefined {
  if (guard?.approvedBy) return "Approved";
  if (guard && !guard.enforced && guard.decision !== "allow") return `Would ${guard.decision}`;
  return !guard && broke.length > 0 ? "Broke a limit" : undefined;
}

export function Outcome({ entry }: { entry: LedgerEntry }): ReactNode {
  const ruling = rulingOf(entry);
  return (
    <span className="row tight">
      {entry.undone ? <Badge text="Undone" tone="good" /> : <Badge {...OUTCOME[entry.outcome]} />}
      {ruling && <Badge text={ruling} tone="warn" />}
    </span>
  );
}

function argumentsOf({ args }: LedgerEntry): ReactNode {
  if (!args) return <span className="muted">Not recorded</span>;
  const text = JSON.stringify(args);
  return <code>{text.length > ARGUMENTS_IN_A_LIST ? `${text.slice(0, ARGUMENTS_IN_A_LIST)}…` : text}</code>;
}

export function timeColumn<Item>(timeOf: (item: Item) => string | number): Column<Item> {
  return { name: `Time, ${zoneName()}`, cell: (item) => <Time at={timeOf(item)} short /> };
}

export function Calls({ entries }: { entries: readonly LedgerEntry[] }): ReactNode {
  const columns: Column<LedgerEntry>[] = [
    timeColumn(({ time }) => time),
    { name: "Tool", kind: "title", cell: ({ runId, id, tool }) => <Link href={runHref(runId, id)}>{tool}</Link> },
    { name: "Agent", cell: ({ agent }) => <SubjectName of={agent} /> },
    { name: "Arguments", kind: "wide", cell: argumentsOf },
    { name: "Outcome", cell: (entry) => <Outcome entry={entry} /> },
    { name: "Value", kind: "figure", cell: (entry) => worthOf(entry).replace(" ", "\u00a0") },
  ];
  return <Records items={entries} columns={columns} keyOf={({ id }) => id} />;
}

export function ModelCalls({ calls }: { calls: readonly UsageEntry[] }): ReactNode {
  const tokens = (count?: number): string => (count === undefined ? "unknown" : formatNumber(count));
  const columns: Column<UsageEntry>[] = [
    timeColumn(({ time }) => time),
    {
      name: "Model",
      kind: "title",
      cell: ({ model, failed }) => (
        <>
          {model} {failed && <Badge {...OUTCOME.failed} />}
        </>
      ),
    },
    { name: "Tokens in", kind: "figure", cell: (call) => tokens(call.tokens.input) },
    { name: "Tokens out", kind: "figure", cell: (call) => tokens(call.tokens.output) },
    { name: "Cost", kind: "figure", cell: ({ cost }) => (cost ? formatMoney(cost) : "unpriced") },
  ];
  return <Records items={calls} columns={columns} keyOf={({ traceId, spanId }) => traceId + spanId} />;
}
