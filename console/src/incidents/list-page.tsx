import { Moon } from "lucide-react";
import type { ReactNode } from "react";
import type { IncidentSummary } from "../../../src/incidents/incident.ts";
import type { Page } from "../../../src/server/views.ts";
import { JOURNAL } from "../api/cache.ts";
import { usePages } from "../api/queries.ts";
import { Segments } from "../ui/controls.tsx";
import { Empty, PageHeader } from "../ui/layout.tsx";
import { Paged } from "../ui/records.tsx";
import { useUrlState } from "../ui/url.ts";
import { IncidentRows } from "./incident-rows.tsx";
import { Investigate } from "./steering.tsx";

const STATUSES = { "": "All", open: "Open", resolved: "Resolved" };

export function ListPage(): ReactNode {
  const [status, setStatus] = useUrlState("status");
  const list = usePages<Page<IncidentSummary>>(JOURNAL, "/incidents", { status });
  return (
    <>
      <PageHeader title="Incidents">
        <div className="row">
          <Investigate />
          <Segments label="Status" options={STATUSES} value={status} onChange={setStatus} />
        </div>
      </PageHeader>
      <Paged list={list} more="Show older incidents">
        {(incidents) =>
          incidents.length > 0 ? (
            <div className="card">
              <IncidentRows incidents={incidents} />
            </div>
          ) : (
            <Empty icon={Moon} title={`No ${status} incidents`}>
              An incident opens when a service departs from its usual behaviour.
            </Empty>
          )
        }
      </Paged>
    </>
  );
}
