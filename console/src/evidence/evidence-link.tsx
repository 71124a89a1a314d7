import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Claim } from "../../../src/investigate/diagnosis.ts";
import { formatValue } from "../../../src/reports/display/lines.ts";

function evidenceSearch(ids: readonly string[], measure?: string): string {
  return `?${new URLSearchParams({ evidence: ids.join(","), ...(measure && { measure }) })}`;
}

/** Opens the page's `EvidenceDrawer`. */
export function EvidenceLink({ ids, measure }: { ids: readonly string[]; measure?: string }): ReactNode {
  if (ids.length === 0) return null;
  return (
    <Link className="small" href={evidenceSearch(ids, measure)}>
      Evidence
    </Link>
  );
}

export function Claims({ claims }: { claims: readonly Claim[] }): ReactNode {
  return (
    <ul className="claims">
      {claims.map(({ text, evidence, shift }) => (
        <li key={text}>
          <Link href={evidenceSearch(evidence, shift?.measure)}>
            <span>{text}</span>
            {shift && (
              <span className="shift figure" aria-hidden>
                <span className="muted">{formatValue(shift.before, shift.unit)} →</span>{" "}
                {formatValue(shift.after, shift.unit)}
              </span>
            )}
            <ChevronRight className="muted" />
          </Link>
        </li>
      ))}
    </ul>
  );
}
