import { Check, CornerUpLeft, Hand, Timer, Undo2, X } from "lucide-react";
import type { ReactNode } from "react";
import type { Proposal } from "../../../src/actions/proposal.ts";
import type { Approval, ApprovalRequest } from "../../../src/approvals/approval.ts";
import { toMs } from "../../../src/core/time.ts";
import { route } from "../api/client.ts";
import { type Command, useCommand } from "../api/queries.ts";
import { EvidenceLink } from "../evidence/evidence-link.tsx";
import { SubjectName } from "../ui/badges.tsx";
import { Button } from "../ui/controls.tsx";
import { type Question, useQuestion } from "../ui/dialog.tsx";
import { Card, Fact, Failure } from "../ui/layout.tsx";
import { Elapsed, formatTime, useNow } from "../ui/time.tsx";

export function redirectQuestion(command: (note: string) => Command): Question {
  return {
    title: "Redirect the investigation",
    explanation: "Nightdesk investigates again with your note. Name the service or the action that it should consider.",
    label: "Note",
    required: true,
    submit: "Investigate again",
    command,
  };
}

/** Each kind of request has its own heading and body. The deadline and the decision are common to all. */
function present(request: ApprovalRequest): { heading: string; body: ReactNode } {
  switch (request.kind) {
    case "action":
      return {
        heading: request.proposal.purpose === "undo" ? "Approve this undo?" : "Approve this fix?",
        body: <ProposalBody proposal={request.proposal} />,
      };
  }
}

/** `children` say what the request belongs to, where the page does not. */
export function ApprovalCard({ approval, children }: { approval: Approval; children?: ReactNode }): ReactNode {
  const { heading, body } = present(approval.request);
  const command = useCommand();
  const [dialog, ask] = useQuestion();
  const expired = useNow() >= toMs(approval.expiresAt);

  function decision(verb: "approve" | "reject" | "redirect", note?: string): Command {
    const body = { digest: approval.digest, note: note || undefined };
    return { path: route`/approvals/${approval.id}/${verb}`, body };
  }

  const reject: Question = {
    title: "Reject this proposal",
    explanation: "Nothing will be changed. The incident stays open, and Nightdesk keeps watching it.",
    label: "Reason",
    required: false,
    submit: "Reject",
    command: (note) => decision("reject", note),
  };
  const deadline = (
    <span className="row tight" title={formatTime(toMs(approval.expiresAt))}>
      <Timer />
      {expired ? "Expired" : "Expires in"} {!expired && <Elapsed to={approval.expiresAt} />}
    </span>
  );

  return (
    <Card title={heading} icon={Hand} tone="warn" aside={deadline}>
      {children}
      {body}
      <Failure error={command.error} />
      <fieldset className="decision" aria-label="Decision" disabled={command.isPending}>
        <Button kind="primary" icon={Check} onClick={() => command.mutate(decision("approve"))}>
          Approve
        </Button>
        <Button icon={X} onClick={() => ask(reject)}>
          Reject
        </Button>
        <Button icon={CornerUpLeft} onClick={() => ask(redirectQuestion((note) => decision("redirect", note)))}>
          Redirect
        </Button>
      </fieldset>
      {dialog}
    </Card>
  );
}

function ProposalBody({ proposal }: { proposal: Proposal }): ReactNode {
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
