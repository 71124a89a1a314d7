import type { ReactNode } from "react";
import type { SubjectRef } from "../../../src/core/subject.ts";
import type { Label } from "../../../src/reports/display/labels.ts";

export function Badge({ text, tone, dot }: Label & { dot?: boolean }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {dot && <span className="dot" />}
      {text}
    </span>
  );
}

export function SubjectName({ of }: { of: SubjectRef }): ReactNode {
  const scope = [of.namespace, of.environment].filter(Boolean).join(" · ");
  return (
    <span className="subject">
      <strong>{of.subject}</strong> {scope && <span className="muted small">{scope}</span>}
    </span>
  );
}
