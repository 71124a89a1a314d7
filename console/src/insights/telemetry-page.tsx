import { Bot, ChartGantt } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { toMs } from "../../../src/core/time.ts";
import type { IncidentSummary } from "../../../src/incidents/incident.ts";
import type { AgentView, Page } from "../../../src/server/views.ts";
import { AGENT_FIGURES, AgentRecords } from "../agents/agents-page.tsx";
import { AgentLink } from "../agents/standing.tsx";
import { JOURNAL } from "../api/cache.ts";
import { useAgents, usePages } from "../api/queries.ts";
import { Copyable, Select } from "../ui/controls.tsx";
import { Card, Loaded } from "../ui/layout.tsx";
import { usePeriod } from "../ui/period.tsx";
import type { Column } from "../ui/records.tsx";
import { formatTime } from "../ui/time.tsx";
import { incidentHref, useUrlState } from "../ui/url.ts";
import { agentDql } from "./dql.ts";
import { InsightsHeader } from "./insights-header.tsx";
import { OwnTrace } from "./own-trace.tsx";

const COLUMNS: readonly Column<AgentView>[] = [
  { name: "Agent", kind: "title", cell: (agent) => <AgentLink agent={agent} /> },
  ...AGENT_FIGURES,
];

export function TelemetryPage(): ReactNode {
  const [over, period] = usePeriod("30d");
  return (
    <>
      <InsightsHeader period={period} />
      <Investigations />
      <Card title="Metrics of each agent" icon={Bot}>
        <Loaded query={useAgents(over)}>
          {(agents) =>
            agents.length > 0 ? (
              <AgentRecords agents={agents} columns={COLUMNS} />
            ) : (
              <p className="muted">No agent has been seen yet.</p>
            )
          }
        </Loaded>
        <h3 className="eyebrow ruled">In Dynatrace, once exported</h3>
        {agentDql(over).map(({ title, statement }) => (
          <div key={title}>
            <p className="small muted">{title}</p>
            <Copyable text={statement} />
          </div>
        ))}
      </Card>
    </>
  );
}

function Investigations(): ReactNode {
  const [chosen, choose] = useUrlState("incident");
  return (
    <Card title="Nightdesk's own trace" icon={ChartGantt}>
      <Loaded query={usePages<Page<IncidentSummary>>(JOURNAL, "/incidents", {})}>
        {({ pages }) => {
          const latest = pages[0]?.items ?? [];
          const id = chosen || latest[0]?.id;
          if (!id) return <p className="muted">Each incident is a trace, and there has been none yet.</p>;
          const titles = latest.map(({ id, title, openedAt }) => [id, `${title} · ${formatTime(toMs(openedAt))}`]);
          return (
            <>
              <div className="spread">
                <Select label="Incident" options={Object.fromEntries(titles)} value={id} onChange={choose} />
                <Link href={incidentHref(id)}>See the incident</Link>
              </div>
              <OwnTrace id={id} />
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
