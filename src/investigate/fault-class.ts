import type { FaultClass } from "./diagnosis.ts";
import type { Finding, FindingKind } from "./findings/finding.ts";
import type { Candidate } from "./rank.ts";

/** A finding as strong as this can decide the class. */
const DECISIVE = 0.25;

/** The class of fault, and the finding that decides it. */
export interface Classification {
  readonly faultClass: FaultClass;
  readonly decidedBy?: Finding;
}

/** What set the trouble off says more than how it shows, so triggers are tried first. */
export function classify({ grounds }: Candidate): Classification {
  const findings = grounds.map(({ finding }) => finding);
  const decisive = (kind: FindingKind): Finding | undefined =>
    findings.find((finding) => finding.kind === kind && finding.strength >= DECISIVE);
  const isTrigger = ({ kind }: Finding): boolean => kind === "change" || kind === "traffic-surge";
  const trouble = findings.filter((finding) => !isTrigger(finding));
  if (trouble.length === 0) return { faultClass: "unknown" };

  const change = decisive("change");
  const surge = decisive("traffic-surge");
  const strained = surge && trouble.some(({ suggests }) => suggests !== "broken-logic" && suggests !== "unknown");
  const resource = [decisive("saturation"), decisive("resource")].find(
    (finding) => finding && finding.suggests !== "unknown",
  );
  const shown = trouble.find(({ suggests }) => suggests !== "unknown");
  const decidedBy =
    (change && change.strength >= 0.5 ? change : undefined) ??
    (strained ? surge : undefined) ??
    (resource?.kind === "saturation" ? resource : undefined) ??
    change ??
    resource ??
    // A request that fails also skips the rest of its work.
    (shown?.suggests === "broken-logic" ? (decisive("error-origin") ?? shown) : shown);
  return { faultClass: decidedBy?.suggests ?? "unknown", decidedBy };
}
