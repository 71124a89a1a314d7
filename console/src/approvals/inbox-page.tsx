import { Inbox } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { InboxApproval } from "../../../src/approvals/approval.ts";
import { SEVERITY } from "../../../src/reports/display/labels.ts";
import { useOpenIncidents, usePendingApprovals } from "../api/queries.ts";
import { EvidenceDrawer } from "../evidence/evidence-drawer.tsx";
import { Badge } from "../ui/badges.tsx";
import { Empty, Loaded, PageHeader } from "../ui/layout.tsx";
import { incidentHref } from "../ui/url.ts";
import { ApprovalCard } from "./approval-card.tsx";

export function InboxPage(): ReactNode {
  return (
    <>
      <PageHeader title="Approvals" />
      <Loaded query={usePendingApprovals()}>
        {(approvals) =>
          approvals.length > 0 ? (
            <PendingApprovals approvals={approvals} />
          ) : (
            <Empty icon={Inbox} title="Nothing is waiting for a decision">
              When Nightdesk wants to change something, it asks here first.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

/** Oldest first, so that a new arrival never moves a button from under a finger. */
export function PendingApprovals({ approvals }: { approvals: readonly InboxApproval[] }): ReactNode {
  const incidents = new Map(useOpenIncidents().data?.map((incident) => [incident.id, incident]));
  return (
    <div className="tiles">
      {approvals
        .toSorted((a, b) => a.requestedAt.localeCompare(b.requestedAt))
        .map((approval) => {
          const incident = incidents.get(approval.owner);
          return (
            <ApprovalCard key={approval.id} approval={approval}>
              {incident && (
                <p>
                  <Badge {...SEVERITY[incident.severity]} />{" "}
                  <Link href={incidentHref(incident.id)}>{incident.title}</Link>
                </p>
              )}
            </ApprovalCard>
          );
        })}
      <EvidenceDrawer />
    </div>
  );
}
