import { ListChecks, ScanSearch } from "lucide-react";
import type { ReactNode } from "react";
import { subjectKey } from "../../../src/core/subject.ts";
import type { Incident } from "../../../src/incidents/incident.ts";
import { type Claim, FAULT_CLASSES } from "../../../src/investigate/diagnosis.ts";
import { Claims, EvidenceLink } from "../evidence/evidence-link.tsx";
import { Badge, SEVERITY, SubjectName } from "../ui/badges.tsx";
import { Card, Notice } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";

const FIRST_CLAIMS = 3;

export function claimsOf({ diagnosis }: Incident): Claim[] {
  return diagnosis ? [...diagnosis.suspects.flatMap((suspect) => suspect.claims), ...diagnosis.symptoms] : [];
}

export function Cause({ incident: { diagnosis } }: { incident: Incident }): ReactNode {
  if (!diagnosis) {
    return (
      <Card title="Cause" icon={ScanSearch}>
        <p className="muted">There is no diagnosis yet.</p>
      </Card>
    );
  }
  const { confidence, suspects, symptoms, gaps } = diagnosis;
  const [suspect] = suspects;
  const sure = confidence === "high" || confidence === "medium";
  const text = confidence === "inconclusive" ? "Inconclusive" : `Confidence: ${confidence}`;
  return (
    <Card title="Cause" icon={ScanSearch} aside={<Badge text={text} tone={sure ? "neutral" : "warn"} />}>
      {suspect && (
        <div>
          <p>
            {confidence === "inconclusive" && "Best guess: "}
            <strong>{suspect.subject}</strong>: {FAULT_CLASSES[suspect.faultClass]}.
          </p>
          <FoldedClaims claims={suspect.claims} />
        </div>
      )}
      {symptoms.length > 0 && (
        <div>
          <h3 className="eyebrow">What users feel</h3>
          <FoldedClaims claims={symptoms} />
        </div>
      )}
      {gaps.length > 0 && (
        <Notice tone="warn">
          <strong>Not everything could be checked.</strong>
          {gaps.map((gap) => (
            <p key={gap}>{gap}</p>
          ))}
        </Notice>
      )}
    </Card>
  );
}

function FoldedClaims({ claims }: { claims: readonly Claim[] }): ReactNode {
  const rest = claims.slice(FIRST_CLAIMS);
  return (
    <>
      <Claims claims={claims.slice(0, FIRST_CLAIMS)} />
      {rest.length > 0 && (
        <details>
          <summary>{rest.length} more</summary>
          <Claims claims={rest} />
        </details>
      )}
    </>
  );
}

export function Alternatives({ incident: { diagnosis, signals } }: { incident: Incident }): ReactNode {
  const others = diagnosis?.suspects.slice(1) ?? [];
  const ruledOut = diagnosis?.ruledOut ?? [];
  return (
    <Card title="The wider picture" icon={ListChecks}>
      <div className="columns">
        <Group title="Signals">
          {signals.map((signal) => (
            <li key={signal.key}>
              <p className="row">
                <SubjectName of={signal} />
                {signal.clearedAt ? (
                  <span className="small muted">
                    cleared at <Time at={signal.clearedAt} />
                  </span>
                ) : (
                  <Badge {...SEVERITY[signal.severity]} />
                )}
              </p>
              {signal.summary}
            </li>
          ))}
        </Group>
        <Group title="Other suspects">
          {others.map((suspect) => (
            <li key={subjectKey(suspect)}>
              <details>
                <summary>
                  <strong>{suspect.subject}</strong>: {FAULT_CLASSES[suspect.faultClass]}
                </summary>
                <Claims claims={suspect.claims} />
              </details>
            </li>
          ))}
        </Group>
        <Group title="Ruled out">
          {ruledOut.map((cleared) => (
            <li key={subjectKey(cleared)} className="muted">
              <p>
                <SubjectName of={cleared} />
              </p>
              {cleared.reason} <EvidenceLink ids={cleared.evidence} />
            </li>
          ))}
        </Group>
      </div>
    </Card>
  );
}

function Group({ title, children }: { title: string; children: readonly ReactNode[] }): ReactNode {
  if (children.length === 0) return null;
  return (
    <div>
      <h3 className="eyebrow">{title}</h3>
      <ul className="divided">{children}</ul>
    </div>
  );
}
