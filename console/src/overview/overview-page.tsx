import "./overview.css";
import { Siren } from "lucide-react";
import type { ReactNode } from "react";
import { headline } from "../../../src/reports/display/headline.ts";
import { useOpenIncidents, usePendingApprovals, useSubjects } from "../api/queries.ts";
import { connection } from "../api/stream.ts";
import { PendingApprovals } from "../approvals/inbox-page.tsx";
import { IncidentRows } from "../incidents/incident-rows.tsx";
import { Card, Failure, Loaded, useTitle } from "../ui/layout.tsx";
import { useStore } from "../ui/store.ts";
import { Connect } from "./connect.tsx";
import { DrillNotice, Drills } from "./drills.tsx";
import { SystemHealth } from "./system-health.tsx";

export function OverviewPage(): ReactNode {
  const subjects = useSubjects();
  const incidents = useOpenIncidents();
  const approvals = usePendingApprovals();
  const connected = useStore(connection) !== "lost";
  const error = subjects.error ?? incidents.error ?? approvals.error;
  const data = subjects.data &&
    incidents.data &&
    approvals.data && { subjects: subjects.data, incidents: incidents.data, approvals: approvals.data };
  useTitle("Overview");

  return (
    <Loaded query={{ data, error }}>
      {(system) => {
        const { text, detail, tone } = headline(system, connected && !error);
        const calm = system.incidents.length + system.approvals.length === 0;
        return (
          <>
            <header className="verdict" data-tone={tone}>
              <span className="dot" />
              <h1>{text}</h1>
              <p className="muted">{detail}</p>
            </header>
            {connected && <Failure error={error} />}
            <DrillNotice incidents={system.incidents} />
            {system.approvals.length > 0 && <PendingApprovals approvals={system.approvals} />}
            {system.incidents.length > 0 && (
              <Card title="Open incidents" icon={Siren}>
                <IncidentRows incidents={system.incidents} />
              </Card>
            )}
            {calm && <Drills {...system} />}
            {system.subjects.length > 0 ? <SystemHealth {...system} /> : <Connect />}
            {!calm && <Drills {...system} />}
          </>
        );
      }}
    </Loaded>
  );
}
