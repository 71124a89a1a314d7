import { Lightbulb, Repeat } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { plural } from "../../../src/core/format.ts";
import { subjectKey } from "../../../src/core/subject.ts";
import type { Insights, Recommendation } from "../../../src/server/views.ts";
import { Copyable } from "../ui/controls.tsx";
import { Card, Folded } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";
import { incidentHref } from "../ui/url.ts";

const [FIRST_CAUSES, FIRST_RECOMMENDATIONS] = [6, 3];

export function Recurring({ insights: { recurring, recommendations } }: { insights: Insights }): ReactNode {
  return (
    <div className="tiles">
      <Card title="Recurring causes" icon={Repeat}>
        {recurring.length === 0 && <p className="muted">No cause has recurred in this period.</p>}
        <Folded
          items={recurring}
          first={FIRST_CAUSES}
          show={(some) => (
            <ul className="divided">
              {some.map((cause) => (
                <li key={subjectKey(cause) + cause.faultClass} className="spread tight">
                  <p>
                    <strong>{cause.title}</strong> <span className="small muted">{cause.environment}</span>
                  </p>
                  <span className="figure rigid">{plural(cause.incidents, "time")}</span>
                </li>
              ))}
            </ul>
          )}
        />
      </Card>
      <Card title="Recommendations" icon={Lightbulb} aside="None is ever applied for you">
        {recommendations.length === 0 && <p className="muted">Advice comes once a cause has recurred.</p>}
        <Folded
          items={recommendations}
          first={FIRST_RECOMMENDATIONS}
          show={(some) => (
            <ul className="divided">
              {some.map((one) => (
                <Advice key={subjectKey(one) + one.title + one.reason} {...one} />
              ))}
            </ul>
          )}
        />
      </Card>
    </div>
  );
}

function Advice({ title, reason, incidents, evidence, snippet }: Recommendation): ReactNode {
  return (
    <li className="advice">
      <h3>{title}</h3>
      <p>{reason}</p>
      {snippet && <Copyable text={snippet.trimEnd()} />}
      <details>
        <summary>It rests on {plural(incidents, "incident")}</summary>
        <ul>
          {evidence.map(({ id, openedAt, title }) => (
            <li key={id} className="spread small">
              <Link href={incidentHref(id)}>{title}</Link> <Time at={openedAt} />
            </li>
          ))}
        </ul>
      </details>
    </li>
  );
}
