import { useInfiniteQuery } from "@tanstack/react-query";
import { Moon } from "lucide-react";
import type { ReactNode } from "react";
import type { IncidentSummary } from "../../../src/incidents/incident.ts";
import type { Page } from "../../../src/server/views.ts";
import { JOURNAL } from "../api/cache.ts";
import { get } from "../api/client.ts";
import { Button, Segments } from "../ui/controls.tsx";
import { Empty, Loaded, PageHeader } from "../ui/layout.tsx";
import { useUrlState } from "../ui/url.ts";
import { IncidentRows } from "./incident-rows.tsx";
import { Investigate } from "./steering.tsx";

const STATUSES = { "": "All", open: "Open", resolved: "Resolved" };

export function ListPage(): ReactNode {
  const [status, setStatus] = useUrlState("status");
  const list = useInfiniteQuery({
    queryKey: [JOURNAL, "incident-list", status],
    queryFn: ({ pageParam: cursor }) =>
      get<Page<IncidentSummary>>("/incidents", { limit: "50", ...(status && { status }), ...(cursor && { cursor }) }),
    initialPageParam: "",
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
  });
  return (
    <>
      <PageHeader title="Incidents">
        <div className="row">
          <Investigate />
          <Segments label="Status" options={STATUSES} value={status} onChange={setStatus} />
        </div>
      </PageHeader>
      <Loaded query={list}>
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
      </Loaded>
      {list.hasNextPage && (
        <Button disabled={list.isFetchingNextPage} onClick={() => list.fetchNextPage()}>
          Show older incidents
        </Button>
      )}
    </>
  );
}
