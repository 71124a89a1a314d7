import { Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import type { Proposal } from "../../../src/actions/proposal.ts";
import type { HeldCall } from "../../../src/agents/guard/held-call.ts";
import type { InboxApproval } from "../../../src/approvals/approval.ts";
import { formatMoney } from "../../../src/core/money.ts";
import { Reasons } from "../agents/reasons.tsx";
import { useApprovalQuestion } from "../api/queries.ts";
import { Claims, EvidenceLink } from "../evidence/evidence-link.tsx";
import { SubjectName } from "../ui/badges.tsx";
import { Fact, Loaded } from "../ui/layout.tsx";
import { CallsBody, type Selection } from "./calls-body.tsx";

interface Presentation {
  readonly heading: string;
  readonly body: ReactNode;
  readonly ifRejected: string;
  /** For the button, where "Approve" would mislead. */
  readonly approve?: string;
}

/** A kind with no view of its own is put in the server's words, so that it can still be decided. */
export function present(approval: InboxApproval, selection: Selection): Presentation {
  const { request } = approval;
  switch (request.kind) {
    case "action":
      return {
        heading: request.proposal.purpose === "undo" ? "Approve this undo?" : "Approve this fix?",
        body: <ProposalBody proposal={request.proposal} withheld={approval.withheld} />,
        ifRejected: "Nothing will be changed. The incident stays open, and Nightdesk keeps watching it.",
      };
    case "call":
      return {
        heading: "Let this call through?",
        body: <CallBody call={request} />,
        ifRejected: "The call will not run, and the agent is told so.",
      };
    case "undo":
      return {
        heading: "Take these calls back?",
        body: <CallsBody request={request} selection={selection} />,
        ifRejected: "The calls will stand, and are not counted as lost.",
      };
    case "review":
      return {
        heading: "These calls cannot be undone",
        body: <CallsBody request={request} selection={selection} />,
        ifRejected: "The calls did no harm, so they are not counted as lost.",
        approve: "Count as lost",
      };
    case "finding":
      return {
        heading: "Is this the cause?",
        body: (
          <>
            <h3 className="headline">{request.title}</h3>
            <Claims claims={request.claims.slice(0, 2)} />
            <p className="small muted">Accepting it changes nothing in your system.</p>
          </>
        ),
        ifRejected: "Any fix that follows from it is withdrawn. The incident stays open.",
        approve: "Accept",
      };
    default:
      return { heading: "Approve this?", body: <PlainBody approval={approval} />, ifRejected: "It will not be done." };
  }
}

function ProposalBody({ proposal, withheld }: { proposal: Proposal; withheld?: string }): ReactNode {
  return (
    <>
      <h3 className="headline">{proposal.title}</h3>
      <dl className="facts">
        <Fact name="Target">
          <SubjectName of={proposal} />
        </Fact>
        <Fact name="Change">
          <pre>{proposal.preview}</pre>
        </Fact>
        <Fact name="Exposure">{proposal.exposure}</Fact>
        <Fact name="Undo">
          <WayBack proposal={proposal} />
        </Fact>
        <Fact name="Why this">
          {proposal.rationale} <EvidenceLink ids={proposal.evidence} />
        </Fact>
        {withheld && <Fact name="Why ask">{withheld}</Fact>}
      </dl>
    </>
  );
}

export function WayBack({ proposal }: { proposal: Proposal }): ReactNode {
  if (!proposal.undo)
    return (
      <strong data-tone="warn" className="toned">
        This cannot be undone.
      </strong>
    );
  return (
    <>
      <Undo2 className="muted" /> {proposal.undo.title}
    </>
  );
}

function CallBody({ call: { agent, tool, args, value, userRequest, reasons } }: { call: HeldCall }): ReactNode {
  return (
    <>
      <h3 className="headline">
        {agent.subject} wants to call {tool}
      </h3>
      <dl className="facts">
        <Fact name="Agent">
          <SubjectName of={agent} />
        </Fact>
        <Fact name="Call">
          <pre>{JSON.stringify(args, null, 2)}</pre>
        </Fact>
        <Fact name="Value">{value ? formatMoney(value) : "Unknown"}</Fact>
        {userRequest && <Fact name="Asked for">{userRequest}</Fact>}
        <Fact name="Why held">
          <Reasons reasons={reasons} />
        </Fact>
      </dl>
    </>
  );
}

function PlainBody({ approval }: { approval: InboxApproval }): ReactNode {
  return (
    <>
      <Loaded query={useApprovalQuestion(approval.id)}>
        {({ text, evidence }) => (
          <p className="lead">
            {text} <EvidenceLink ids={evidence} />
          </p>
        )}
      </Loaded>
      <details>
        <summary>The exact request</summary>
        <pre>{JSON.stringify(approval.request, null, 2)}</pre>
      </details>
    </>
  );
}
