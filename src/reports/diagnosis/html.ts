import { createRedactor, redactJson } from "../../core/redact.ts";
import { describeSubject } from "../../core/subject.ts";
import { toMs } from "../../core/time.ts";
import { type Claim, type Diagnosis, FAULT_CLASSES } from "../../investigate/diagnosis.ts";
import type { Evidence } from "../../investigate/evidence.ts";
import { describeChecks } from "../../investigate/model/review.ts";
import { plotOf } from "../../investigate/shift.ts";
import type { Line } from "../postmortem/document.ts";
import { blockOf, htmlPage, tag } from "../postmortem/html.ts";
import { CHART_STYLE, chartOf } from "./chart.ts";
import { examplesOf, outlineOf } from "./outline.ts";

type Findings = Diagnosis & { readonly evidence: readonly Evidence[] };

/** The answer first, then each claim with its chart, all on one time axis. It is made to be sent on, so it is redacted. */
export function diagnosisHtml(findings: Findings, secrets: readonly string[]): string {
  const diagnosis = redactJson(JSON.parse(JSON.stringify(findings)), createRedactor(secrets)) as unknown as Findings;
  const { summary, confidence, faultClass, onsetAt, ruledOut, gaps, evidence } = diagnosis;
  const { cause, symptoms, others } = outlineOf(diagnosis);
  const leads = others.flatMap(({ claims }) => claims.slice(0, 1));
  const shifts = [...(cause?.claims ?? []), ...symptoms, ...leads].flatMap(({ shift }) => shift ?? []);
  const axis = {
    from: Math.min(...shifts.map(({ baseline }) => baseline.from)),
    to: Math.max(...shifts.map(({ during }) => during.to)),
  };

  const labels = new Map<string, string>();
  const cite = (ids: readonly string[]): string[] =>
    ids.map((id) => labels.set(id, labels.get(id) ?? `E${labels.size + 1}`).get(id) ?? id);
  const claimHtml = (claim: Claim, label?: string): string => {
    const plot = plotOf(claim, evidence);
    return [
      blockOf({ kind: "paragraph", label, text: claim.text, cites: cite(claim.evidence) }),
      ...examplesOf(claim, evidence).map((code) => blockOf({ kind: "paragraph", code })),
      ...(plot && claim.shift ? [chartOf(plot, claim.shift, axis, toMs(onsetAt))] : []),
    ].join("\n");
  };
  const queryOf = ([id, label]: [string, string]): Line[] =>
    evidence
      .filter((one) => one.id === id)
      .map(({ read, input, outcome }) => ({ label, text: `${read}, ${outcome.kind}`, code: JSON.stringify(input) }));

  const facts = [
    ...(cause ? [{ label: "Fault", text: `${faultClass}: ${FAULT_CLASSES[faultClass]}` }] : []),
    { label: "Confidence", text: confidence },
    { label: "Onset", text: onsetAt },
    ...describeChecks(diagnosis).map((text) => ({ text })),
  ];
  const body = [
    tag("p")(summary),
    ...list(facts),
    ...section("Evidence", cause?.claims.map((claim) => claimHtml(claim)) ?? []),
    ...section(
      "Symptoms",
      symptoms.map((claim) => claimHtml(claim)),
    ),
    ...section(
      cause ? "Other suspects" : "Weak signs",
      leads.map((claim) => claimHtml(claim, describeSubject(claim))),
    ),
    ...section(
      "Ruled out",
      list(ruledOut.map((one) => ({ label: describeSubject(one), text: one.reason, cites: cite(one.evidence) }))),
    ),
    ...section("Not checked", list(gaps.map((text) => ({ text })))),
    ...section("Queries", list([...labels].flatMap(queryOf))),
  ];
  return htmlPage(cause ? `Diagnosis: ${describeSubject(cause)}` : "Diagnosis: inconclusive", body, CHART_STYLE);
}

function list(items: readonly Line[]): string[] {
  return items.length > 0 ? [blockOf({ kind: "list", items })] : [];
}

function section(title: string, parts: readonly string[]): string[] {
  return parts.length > 0 ? [tag("h2")(title), ...parts] : [];
}
