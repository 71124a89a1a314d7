import { Bot } from "lucide-react";
import type { ReactNode } from "react";
import type { Containment } from "../../../src/agents/containment/containment.ts";
import { exposureLines } from "../../../src/agents/containment/exposure.ts";
import { subjectKey } from "../../../src/core/subject.ts";
import { Card } from "../ui/layout.tsx";

/** Where each accused agent stands, and what its calls have cost. */
export function Contained({ containment }: { containment: Containment }): ReactNode {
  if (containment.agents.length === 0) return null;
  return (
    <Card title="Agents and exposure" icon={Bot}>
      {containment.agents.map((agent) => (
        <p key={subjectKey(agent)}>{agent.summary}</p>
      ))}
      <dl className="columns">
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
