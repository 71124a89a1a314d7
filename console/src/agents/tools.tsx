import { Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { ToolTotals } from "../../../src/agents/ledger/totals.ts";
import { formatNumber, plural } from "../../../src/core/format.ts";
import { formatTotals } from "../../../src/core/money.ts";
import type { Label } from "../../../src/reports/display/labels.ts";
import type { AgentView } from "../../../src/server/views.ts";
import { Badge } from "../ui/badges.tsx";
import { Copyable } from "../ui/controls.tsx";
import { Card } from "../ui/layout.tsx";
import { type Column, Records } from "../ui/records.tsx";

function basisOf({ basis }: ToolTotals): Label {
  if (basis === "declared") return { text: "Declared", tone: "neutral" };
  return { text: basis === "doubt" ? "Assumed" : `Guessed from its ${basis}`, tone: "warn" };
}

const COLUMNS: readonly Column<ToolTotals>[] = [
  { name: "Tool", kind: "title", cell: ({ tool }) => <strong>{tool}</strong> },
  { name: "Class", cell: ({ effect }) => (effect === "read" ? "Read" : "Side effect") },
  { name: "Basis", cell: (tool) => <Badge {...basisOf(tool)} /> },
  { name: "Calls", kind: "figure", cell: ({ totals }) => formatNumber(totals.calls) },
  { name: "Failed", kind: "figure", cell: ({ totals }) => formatNumber(totals.failed) },
  { name: "Value", kind: "figure", cell: ({ totals }) => formatTotals(totals.value, totals.unvalued) },
];

export function undeclared({ tools }: AgentView): ToolTotals[] {
  return tools.filter(({ basis }) => basis !== "declared");
}

export function Tools({ agent }: { agent: AgentView }): ReactNode {
  if (agent.tools.length === 0) return null;
  const guesses = undeclared(agent).map(
    ({ tool, effect }) => `${JSON.stringify(tool)}: { sideEffect: ${effect === "side-effect"} }`,
  );
  return (
    <Card title="Tools" icon={Wrench} aside={guesses.length > 0 && plural(guesses.length, "undeclared tool")}>
      <Records items={agent.tools} columns={COLUMNS} keyOf={({ tool }) => tool} />
      {guesses.length > 0 && (
        <>
          <p className="small muted">
            To confirm or correct the guesses, add these under the agent's <code>tools</code> in the configuration.
          </p>
          <Copyable text={guesses.join("\n")} />
        </>
      )}
    </Card>
  );
}
