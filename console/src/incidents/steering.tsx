import { Check, MessageCircleQuestion, Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import type { Incident } from "../../../src/incidents/incident.ts";
import { causeOf } from "../../../src/incidents/status.ts";
import { type FollowUp, isAccepted, pendingFinding } from "../../../src/incidents/steering.ts";
import { findingOf } from "../../../src/investigate/model/review.ts";
import type { Opened } from "../../../src/server/views.ts";
import { useCommand } from "../api/queries.ts";
import { Claims, EvidenceLink } from "../evidence/evidence-link.tsx";
import { Only, useMay } from "../shell/role.tsx";
import { Button } from "../ui/controls.tsx";
import { type Question, useQuestion } from "../ui/dialog.tsx";
import { Card, Failure, Working } from "../ui/layout.tsx";
import { inLocalTime } from "../ui/time.tsx";
import { incidentHref } from "../ui/url.ts";
import { incidentCommand } from "./controls.tsx";

export function Investigate(): ReactNode {
  const [, navigate] = useLocation();
  const [dialog, ask] = useQuestion();
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  const question: Question = {
    title: "Start an investigation",
    explanation: `Say what is wrong and since when, such as "checkout slow since 14:05". Times are read in ${timeZone}.`,
    label: "Report",
    required: true,
    submit: "Investigate",
    command: (text) => ({ path: "/incidents", body: { text, timeZone } }),
    async onDone(response) {
      const { incident }: Opened = await response.json();
      navigate(incidentHref(incident.id));
    },
  };
  return (
    <Only by="approver">
      <Button icon={Search} onClick={() => ask(question)}>
        Report trouble
      </Button>
      {dialog}
    </Only>
  );
}

/** What a person reported, and how it was read. */
export function Reported({ incident: { signals } }: { incident: Incident }): ReactNode {
  return signals.map(
    ({ key, summary, report }) =>
      report && (
        <p key={key} className="muted">
          {summary} {report.reading}
        </p>
      ),
  );
}

export function AcceptFinding({ incident }: { incident: Incident }): ReactNode {
  const { diagnosis, steering } = incident;
  const command = useCommand();
  if (!diagnosis || !causeOf(diagnosis) || pendingFinding(incident)) return null;
  if (isAccepted(incident)) return <p className="small muted">Accepted by {steering.accepted?.by}.</p>;
  const accept = incidentCommand(incident, "accept", { finding: findingOf(diagnosis) });
  return (
    <Only by="approver">
      <div className="row">
        <Button icon={Check} disabled={command.isPending} onClick={() => command.mutate(accept)}>
          Accept this finding
        </Button>
        <span className="small muted">This runs nothing.</span>
        <Failure error={command.error} />
      </div>
    </Only>
  );
}

export function Questions({ incident }: { incident: Incident }): ReactNode {
  const [question, setQuestion] = useState("");
  const command = useCommand();
  const mayAsk = useMay("approver");
  if (!incident.diagnosis || (!mayAsk && incident.steering.questions.length === 0)) return null;
  return (
    <Card title="Questions" icon={MessageCircleQuestion}>
      {incident.steering.questions.map((asked) => (
        <Exchange key={asked.number} asked={asked} />
      ))}
      <Only by="approver">
        <form
          className="stack"
          onSubmit={(event) => {
            event.preventDefault();
            const asking = incidentCommand(incident, "questions", { question, wait: 0 });
            command.mutate(asking, { onSuccess: () => setQuestion("") });
          }}
        >
          <label className="field">
            Ask about this incident
            <input value={question} maxLength={2000} onChange={(event) => setQuestion(event.target.value)} />
          </label>
          <Failure error={command.error} />
          <div className="row">
            <Button type="submit" disabled={command.isPending || !question.trim()}>
              Ask
            </Button>
          </div>
        </form>
      </Only>
    </Card>
  );
}

function Exchange({ asked: { actor, question, reply } }: { asked: FollowUp }): ReactNode {
  return (
    <div>
      <p>
        <strong>{question}</strong> <span className="small muted">asked by {actor}</span>
      </p>
      {reply ? <p className="small muted">{reply.note}</p> : <Working>Looking into it…</Working>}
      {reply?.summary && <p>In its words: {reply.summary}</p>}
      {reply && reply.claims.length > 0 && <Claims claims={reply.claims} />}
      {reply?.stored.map(({ text, evidence }) => (
        <p key={text}>
          {inLocalTime(text)} <EvidenceLink ids={evidence} />
        </p>
      ))}
    </div>
  );
}
