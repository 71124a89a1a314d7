import { Bot, EyeOff, Shield } from "lucide-react";
import { type ReactNode, useState } from "react";
import { formatNumber, plural } from "../../../src/core/format.ts";
import { formatTotals } from "../../../src/core/money.ts";
import { subjectKey } from "../../../src/core/subject.ts";
import { costOf } from "../../../src/reports/display/agents.ts";
import type { AgentView } from "../../../src/server/views.ts";
import { useAgents, useCommand, useShadowForAll } from "../api/queries.ts";
import { useMay } from "../shell/role.tsx";
import { Button } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Card, Empty, Failure, Folded, Loaded, Notice, PageHeader } from "../ui/layout.tsx";
import { usePeriod } from "../ui/period.tsx";
import { type Column, Records } from "../ui/records.tsx";
import { Ledger } from "./ledger.tsx";
import { AgentLink, PauseButton, refOfAgent, Standing } from "./standing.tsx";
import { undeclared } from "./tools.tsx";

const FIRST_AGENTS = 6;

export const AGENT_FIGURES: readonly Column<AgentView>[] = [
  { name: "Calls", kind: "figure", cell: ({ totals }) => formatNumber(totals.calls) },
  { name: "Failed", kind: "figure", cell: ({ totals }) => formatNumber(totals.failed) },
  { name: "Tripped", kind: "figure", cell: ({ totals }) => formatNumber(totals.tripped) },
  { name: "Value", kind: "figure", cell: ({ totals }) => formatTotals(totals.value, totals.unvalued) },
  { name: "Model cost", kind: "figure", cell: ({ model }) => costOf(model) },
];

const COLUMNS: readonly Column<AgentView>[] = [
  { name: "Agent", kind: "title", cell: (agent) => <Name agent={agent} /> },
  { name: "State", cell: (agent) => <Standing agent={agent} /> },
  ...AGENT_FIGURES,
  { name: "Control", kind: "control", cell: (agent) => <PauseButton agent={agent} /> },
];

export function AgentsPage(): ReactNode {
  const [over, period] = usePeriod("24h");
  return (
    <>
      <PageHeader title="Agents">{period}</PageHeader>
      <Loaded query={useAgents(over)}>
        {(agents) =>
          agents.length > 0 ? (
            <>
              <Fleet agents={agents} />
              <Ledger />
            </>
          ) : (
            <Empty icon={Bot} title="No agent has been seen yet">
              One appears when it sends a trace with GenAI spans, or first asks the guard.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Fleet({ agents }: { agents: readonly AgentView[] }): ReactNode {
  const shadowed = useShadowForAll().data?.on;
  const command = useCommand();
  const [confirming, setConfirming] = useState(false);
  const setShadow = (on: boolean): void => {
    setConfirming(false);
    command.mutate({ path: "/guard/shadow", body: { on } });
  };
  const shadow = useMay("administrator") && shadowed !== undefined && (
    <Button icon={shadowed ? Shield : EyeOff} onClick={() => (shadowed ? setShadow(false) : setConfirming(true))}>
      {shadowed ? "End shadow mode" : "Shadow all"}
    </Button>
  );
  return (
    <Card title={plural(agents.length, "agent")} icon={Bot} aside={shadow}>
      <Failure error={command.error} />
      {confirming && (
        <Dialog title="Put all agents in shadow mode" onClose={() => setConfirming(false)}>
          <p className="muted">No call will be held or denied, not even those of a paused agent.</p>
          <Button kind="primary" onClick={() => setShadow(true)}>
            Stop enforcing
          </Button>
        </Dialog>
      )}
      {shadowed && (
        <Notice tone="warn" icon={EyeOff}>
          <strong>All agents are in shadow mode.</strong> The guard records what it would do, and stops no call.
        </Notice>
      )}
      <AgentRecords agents={agents} columns={COLUMNS} />
      <p className="small muted">
        Tripped calls were held or denied, or in shadow mode would have been. Value is that of the side effects that
        ran.
      </p>
    </Card>
  );
}

interface AgentRecordsProps {
  readonly agents: readonly AgentView[];
  readonly columns: readonly Column<AgentView>[];
}

/** A long list is folded, with those that are paused above the fold. */
export function AgentRecords({ agents, columns }: AgentRecordsProps): ReactNode {
  const pausedFirst = agents.toSorted((a, b) => Number(!a.pause) - Number(!b.pause));
  return (
    <Folded
      items={agents.length > FIRST_AGENTS ? pausedFirst : agents}
      first={FIRST_AGENTS}
      show={(some) => <Records items={some} columns={columns} keyOf={(agent) => subjectKey(refOfAgent(agent))} />}
    />
  );
}

function Name({ agent }: { agent: AgentView }): ReactNode {
  const guessed = undeclared(agent).length;
  return (
    <>
      <AgentLink agent={agent} />
      {guessed > 0 && <p className="small muted">{plural(guessed, "undeclared tool")}</p>}
    </>
  );
}
