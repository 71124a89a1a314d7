import { ListChecks, ScanSearch } from "lucide-react";
import type { ReactNode } from "react";
import { sameSubject, subjectKey } from "../../../src/core/subject.ts";
import { SEVERITIES } from "../../../src/detect/signal.ts";
import type { Incident } from "../../../src/incidents/incident.ts";
import { type Claim, FAULT_CLASSES } from "../../../src/investigate/diagnosis.ts";
import { describeChecks } from "../../../src/investigate/model/review.ts";
import { Sparklines } from "../charts/sparklines.tsx";
import { Claims, EvidenceLink } from "../evidence/evidence-link.tsx";
import { Badge, SubjectName } from "../ui/badges.tsx";
import { Card, Folded, Notice } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";
import { Severity } from "./incident-rows.tsx";
import { AcceptFinding } from "./steering.tsx";

const FIRST_CLAIMS = 4;
const FIRST_ITEMS = 3;

export function claimsOf({ diagnosis, steering }: Incident): Claim[] {
  const answers = steering.questions.flatMap(({ reply }) => reply?.claims ?? []);
  return diagnosis
    ? [...diagnosis.suspects.flatMap((suspect) => suspect.claims), ...diagnosis.symptoms, ...answers]
    : [];
}

export function Cause({ incident }: { incident: Incident }): ReactNode {
  const { diagnosis } = incident;
  if (!diagnosis) {
    return (
      <Card title="Cause" icon={ScanSearch}>
        <p className="muted">There is no diagnosis yet.</p>
      </Card>
    );
  }
  const { confidence, suspects, gaps } = diagnosis;
  const [suspect] = suspects;
  const sure = confidence === "high" || confidence === "medium";
  const inconclusive = confidence === "inconclusive";
  const title = suspect ? `${inconclusive ? "Best guess" : "Cause"}: ${suspect.subject}` : "Cause";
  const text = inconclusive ? "Inconclusive" : `Confidence: ${confidence}`;
  return (
    <Card title={title} icon={ScanSearch} aside={<Badge text={text} tone={sure ? "neutral" : "warn"} />}>
      {suspect ? <FoldedClaims claims={suspect.claims} /> : <p className="muted">Nothing stands out.</p>}
      {describeChecks(diagnosis).map((line) => (
        <p key={line} className="small muted">
          {line}
        </p>
      ))}
      <AcceptFinding incident={incident} />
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
  return <Folded items={claims} first={FIRST_CLAIMS} show={(some) => <Claims claims={some} />} />;
}

/** How badly, in one line under the answer. */
export function Impact({ incident: { diagnosis } }: { incident: Incident }): ReactNode {
  const [worst] = diagnosis?.symptoms ?? [];
  return (
    worst && (
      <p className="lead">
        <strong>Impact:</strong> {worst.text} <EvidenceLink ids={worst.evidence} measure={worst.shift?.measure} />
      </p>
    )
  );
}

export function Alternatives({ incident }: { incident: Incident }): ReactNode {
  const { ruledOut = [], suspects = [], symptoms = [] } = incident.diagnosis ?? {};
  const others = suspects.slice(1).filter((suspect) => !ruledOut.some((cleared) => sameSubject(cleared, suspect)));
  const signals = incident.signals.toSorted((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity));
  return (
    <Card title="The wider picture" icon={ListChecks}>
      <div className="columns">
        <Group title="Ruled out">
          {ruledOut.map((cleared) => (
            <li key={subjectKey(cleared)} className="muted">
              <p>
                <SubjectName of={cleared} />
              </p>
              {cleared.reason} <EvidenceLink ids={cleared.evidence} />
              <Sparklines ids={cleared.evidence} onsetAt={incident.onsetAt} />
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
        <Group title="What users feel">
          {symptoms.map(({ text, evidence, shift }) => (
            <li key={text}>
              {text} <EvidenceLink ids={evidence} measure={shift?.measure} />
            </li>
          ))}
        </Group>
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
                  <Severity incident={{ ...incident, severity: signal.severity }} />
                )}
              </p>
              {signal.summary}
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
      <Folded items={children} first={FIRST_ITEMS} show={(some) => <ul className="divided">{some}</ul>} />
    </div>
  );
}
