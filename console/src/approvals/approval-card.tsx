import { Check, CornerUpLeft, Hand, Timer, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { InboxApproval } from "../../../src/approvals/approval.ts";
import { toMs } from "../../../src/core/time.ts";
import { route } from "../api/client.ts";
import { type Command, useCommand, useFreeze } from "../api/queries.ts";
import { Button } from "../ui/controls.tsx";
import { type Question, useQuestion } from "../ui/dialog.tsx";
import { Card, Failure } from "../ui/layout.tsx";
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
export function ApprovalCard({ approval, children }: { approval: InboxApproval; children?: ReactNode }): ReactNode {
  const [except, onChange] = useState<readonly string[]>([]);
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
      <Failure error={command.error} />
      {frozen && <p className="small muted">It can be approved once the freeze is lifted.</p>}
      <fieldset className="decision" aria-label="Decision" disabled={command.isPending}>
        <Button kind="primary" icon={Check} disabled={frozen} onClick={() => command.mutate(decision("approve"))}>
          {approve}
        </Button>
        <Button icon={X} onClick={() => ask(reject)}>
          Reject
        </Button>
        {(approval.request.kind === "action" || approval.request.kind === "finding") && (
          <Button icon={CornerUpLeft} onClick={() => ask(redirectQuestion((note) => decision("redirect", note)))}>
            Redirect
          </Button>
        )}
      </fieldset>
      {dialog}
    </Card>
  );
}
