import { Activity, CircleCheck, CornerUpLeft, Hourglass, Search, UserRound, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { Resolution } from "../../../src/incidents/events.ts";
import type { Incident } from "../../../src/incidents/incident.ts";
import { awaited } from "../../../src/incidents/status.ts";
import { statusOf } from "../../../src/reports/display/labels.ts";
import { ApprovalCard, redirectQuestion } from "../approvals/approval-card.tsx";
import { WayBack } from "../approvals/requests.tsx";
import { EvidenceLink } from "../evidence/evidence-link.tsx";
import { useMay } from "../shell/role.tsx";
import { Button } from "../ui/controls.tsx";
import { useQuestion } from "../ui/dialog.tsx";
import { Card, Fact, Notice, Working } from "../ui/layout.tsx";
import { Elapsed, inLocalTime, Time } from "../ui/time.tsx";
import { incidentCommand } from "./controls.tsx";

const ENDINGS: Record<Resolution, string> = {
  recovered: "The fix worked, and fresh traffic proves it.",
  healed: "It recovered with no action, and fresh traffic proves it.",
  expected: "A person marked this as expected, so the new level is the baseline.",
  closed: "A person closed this, with no proof of recovery.",
  merged: "This turned out to be part of another incident.",
};

/** What is happening now, and what it asks of the reader. */
export function NextStep({ incident }: { incident: Incident }): ReactNode {
  const approvals = awaited(incident);
  if (approvals.length > 0) {
    return (
      <div className="panels">
        {approvals.map((approval, index) => (
          <ApprovalCard key={approval.id} approval={approval}>
            {index === 0 && incident.escalation && <Notice tone="bad">{incident.escalation}</Notice>}
          </ApprovalCard>
        ))}
      </div>
    );
  }
  const { text, tone } = statusOf(incident);
  const { icon, message } = describe(incident);
  return (
    <Card title={text} icon={icon} tone={tone}>
      {message}
      <Record incident={incident} />
      {incident.phase === "escalated" && <Redirect incident={incident} />}
    </Card>
  );
}

function describe({ phase, escalation, containment, delays: [delay], resolution = "closed" }: Incident): {
  icon: typeof Search;
  message: ReactNode;
} {
  switch (phase) {
    case "investigating":
    case "awaiting-approval":
      return {
        icon: Search,
        message: <Working>Looking for the cause. Nothing changes without a person’s approval, or a rule’s.</Working>,
      };
    case "acting":
      if (delay) {
        const message = (
          <Working>
            {inLocalTime(delay.reason)} It waits until <Time at={delay.until} /> at the latest.
          </Working>
        );
        return { icon: Hourglass, message };
      }
      return { icon: Wrench, message: <Working>Checking the target once more, then making the change.</Working> };
    case "verifying":
      return { icon: Activity, message: <Working>Waiting for fresh, healthy traffic to prove the recovery.</Working> };
    case "contained":
      return {
        icon: UserRound,
        message: <p className="lead">{containment.agents.map(({ summary }) => summary).join(" ")}</p>,
      };
    case "escalated":
      return { icon: UserRound, message: <p className="lead">{escalation}</p> };
    case "resolved":
      return { icon: CircleCheck, message: <p className="headline">{ENDINGS[resolution]}</p> };
  }
}

/** The latest action and what came of it. */
function Record({ incident }: { incident: Incident }): ReactNode {
  const { verification, shadowed, onsetAt, openedAt, resolvedAt } = incident;
  const attempt = incident.attempts.at(-1);
  return (
    <dl className="facts">
      <Fact name="Detected">
        <Time at={openedAt} />, <Elapsed from={onsetAt} to={openedAt} /> after it began
      </Fact>
      {attempt && (
        <>
          <Fact name="Action">
            <strong>{attempt.proposal.title}</strong>
          </Fact>
          <Fact name="Approved">
            <Time at={attempt.approvedAt} />, by {attempt.approvedBy}
          </Fact>
          {attempt.rule && <Fact name="Limits">{attempt.rule.terms}</Fact>}
          {attempt.outcome && attempt.outcome.kind !== "done" && <Fact name="Outcome">{attempt.outcome.detail}</Fact>}
          <Fact name="Undo">
            <WayBack proposal={attempt.proposal} />
          </Fact>
        </>
      )}
      {shadowed && (
        <Fact name="In shadow">
          <strong>{shadowed.proposal.title}</strong>
          <pre>{shadowed.proposal.preview}</pre>
          {shadowed.objection
            ? `If automatic, it would have asked. ${shadowed.objection}`
            : "If automatic, it would have run."}
        </Fact>
      )}
      {verification && incident.phase !== "verifying" && (
        <Fact name="Checked">
          {verification.summary} <EvidenceLink ids={verification.evidence} />
        </Fact>
      )}
      {resolvedAt && (
        <Fact name="Ended">
          <Time at={resolvedAt} />, <Elapsed from={onsetAt} to={resolvedAt} /> after it began
        </Fact>
      )}
    </dl>
  );
}

function Redirect({ incident }: { incident: Incident }): ReactNode {
  const [dialog, ask] = useQuestion();
  const question = redirectQuestion((note) => incidentCommand(incident, "redirect", { note }));
  if (!useMay("approver")) return null;
  return (
    <div className="decision">
      <Button kind="primary" icon={CornerUpLeft} onClick={() => ask(question)}>
        Redirect
      </Button>
      <span className="small muted">Nightdesk keeps watching, and can look again with a hint from you.</span>
      {dialog}
    </div>
  );
}
