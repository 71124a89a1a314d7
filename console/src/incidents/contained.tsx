import { Bot, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { type AccusedAgent, type Containment, isPaused } from "../../../src/agents/containment/containment.ts";
import { exposureLines } from "../../../src/agents/containment/exposure.ts";
import { subjectKey } from "../../../src/core/subject.ts";
import { agentCommand } from "../agents/standing.tsx";
import { useCommand } from "../api/queries.ts";
import { Only } from "../shell/role.tsx";
import { Button } from "../ui/controls.tsx";
import { Card, Failure } from "../ui/layout.tsx";
import { agentHref } from "../ui/url.ts";

/** Where each accused agent stands, and what its calls have cost. */
export function Contained({ containment }: { containment: Containment }): ReactNode {
  if (containment.agents.length === 0) return null;
  return (
    <Card title="Agents and exposure" icon={Bot}>
      {containment.agents.map((agent) => (
        <Agent key={subjectKey(agent)} agent={agent} />
      ))}
      <dl className="stats">
        {exposureLines(containment).map(([name, tally]) => (
          <div key={name}>
            <dt className="eyebrow">{name}</dt>
            <dd>{tally}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

function Agent({ agent }: { agent: AccusedAgent }): ReactNode {
  const { subject, summary } = agent;
  const command = useCommand();
  const resume = agentCommand(agent, "resume");
  return (
    <>
      <div className="spread">
        <p>
          {summary}{" "}
          <Link className="small" href={agentHref(agent)}>
            Its ledger
          </Link>
        </p>
        {isPaused(agent) && (
          <Only by="administrator">
            <Button icon={Play} disabled={command.isPending} onClick={() => command.mutate(resume)}>
              Resume {subject}
            </Button>
          </Only>
        )}
      </div>
      <Failure error={command.error} />
    </>
  );
}
