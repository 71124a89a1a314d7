import { Check, CornerUpLeft, Hand, Timer, Users, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ApprovalView } from "../../../src/approvals/endorsements.ts";
import { toMs } from "../../../src/core/time.ts";
import { route } from "../api/client.ts";
import { type Command, useCommand, useFreeze, useSession } from "../api/queries.ts";
import { useMay } from "../shell/role.tsx";
import { Button } from "../ui/controls.tsx";
import { type Question, useQuestion } from "../ui/dialog.tsx";
import { Card, Failure, Notice } from "../ui/layout.tsx";
import { Elapsed, formatTime, useNow } from "../ui/time.tsx";
import { present } from "./requests.tsx";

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

/** `children` say what the request belongs to, where the page does not. */
export function ApprovalCard({ approval, children }: { approval: ApprovalView; children?: ReactNode }): ReactNode {
  const { quorum } = approval;
  const me = useSession().data?.actor ?? "";
  const isApprover = useMay("approver");
  const [own, onChange] = useState<readonly string[]>([]);
  const except = [...new Set([...own, ...(quorum?.except ?? [])])];
  const { heading, body, ifRejected, approve = "Approve" } = present(approval, { except, onChange });
  const command = useCommand();
  const [dialog, ask] = useQuestion();
  const frozen = useFreeze().data?.on && (approval.request.kind === "action" || approval.request.kind === "undo");
  const expired = useNow() >= toMs(approval.expiresAt);

  function decision(verb: "approve" | "reject" | "redirect", note?: string): Command {
    const body = {
      digest: approval.digest,
      note: note || undefined,
      ...(verb === "approve" && except.length > 0 && { except }),
    };
    return { path: route`/approvals/${approval.id}/${verb}`, body };
  }

  const reject: Question = {
    title: "Reject this request",
    explanation: ifRejected,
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
      {quorum && (
        <Notice tone="accent" icon={Users}>
          <strong>{quorum.text}</strong> {isApprover && !quorum.approvedBy.includes(me) && quorum.barred}
        </Notice>
      )}
      {!isApprover && <p className="small muted">You can read this. An approver decides it.</p>}
      <Failure error={command.error} />
      {frozen && <p className="small muted">It can be approved once the freeze is lifted.</p>}
      {isApprover && quorum?.mayDecide !== false && (
        <fieldset className="decision" aria-label="Decision" disabled={command.isPending}>
          {!quorum?.barred && (
            <Button kind="primary" icon={Check} disabled={frozen} onClick={() => command.mutate(decision("approve"))}>
              {approve}
            </Button>
          )}
          <Button icon={X} onClick={() => ask(reject)}>
            Reject
          </Button>
          {(approval.request.kind === "action" || approval.request.kind === "finding") && (
            <Button icon={CornerUpLeft} onClick={() => ask(redirectQuestion((note) => decision("redirect", note)))}>
              Redirect
            </Button>
          )}
        </fieldset>
      )}
      {dialog}
    </Card>
  );
}
