import { type SubjectRef, sameSubject } from "../../core/subject.ts";
import { metricRole } from "../../sources/metric-role.ts";
import type { Edge, Reading } from "../../sources/source.ts";
import type { Claim, FaultClass } from "../diagnosis.ts";
import type { Evidence } from "../evidence.ts";
import { Graph } from "../graph.ts";
import type { ProbeResult } from "../probes.ts";
import { plotOf } from "../shift.ts";
import type { Case } from "./case.ts";
import { changesCited, measure, startOf } from "./movement.ts";

/** What a model must show to overrule measurement. True claims are not enough: every victim has some. */

/** The claims that show the subject change, or move clearly. */
export function movesOf(subject: SubjectRef, { claims, evidence }: Case): Claim[] {
  return claims.filter((claim) => sameSubject(claim, subject) && classesShownBy(claim, evidence).length > 0);
}

export function displacementProblem(cause: SubjectRef, examined: Case): string | undefined {
  const { computed, evidence, authored } = examined;
  const [first] = computed.suspects;
  const name = cause.subject;
  if (authored?.cleared.some((one) => sameSubject(one, cause))) return `A person ruled ${name} out.`;
  const isFirst = first !== undefined && sameSubject(first, cause);
  if (isFirst && computed.confidence !== "inconclusive") return undefined;

  const harms = movesOf(cause, examined).filter((claim) => claim.shift || failsProbe(claim, evidence));
  if (harms.length === 0) return `No claim shows a clear move in ${name}, or a failing health probe.`;
  if (!first || isFirst) return undefined;

  const edges = evidence.flatMap(({ read, outcome }) =>
    read === "topology" && outcome.kind === "found" ? (outcome.result as Reading<Edge>).items : [],
  );
  if (!new Graph(edges).below([first]).some((one) => sameSubject(one, cause))) {
    return `To displace ${first.subject}, the topology must show that it depends on ${name}.`;
  }
  if (harms.some((claim) => failsProbe(claim, evidence))) return undefined;
  // The ranking weighed the size of every move. What it did not weigh is their order.
  const firstBegan = Math.min(...first.claims.flatMap((claim) => startOf(claim, evidence)?.earliest ?? []));
  const precedes = harms.some((claim) => (startOf(claim, evidence)?.latest ?? firstBegan) < firstBegan);
  if (precedes && Number.isFinite(firstBegan) && computed.confidence !== "high") return undefined;
  const earlier = computed.confidence === "high" ? "" : ", or have moved clearly earlier";
  return `To displace ${first.subject}, ${name} must fail a health probe${earlier}.`;
}

export function classProblem(cause: NonNullable<Case["cause"]>, examined: Case): string | undefined {
  const { faultClass } = cause;
  const computed = examined.computed.suspects.find((suspect) => sameSubject(suspect, cause));
  if (faultClass === "unknown" || faultClass === computed?.faultClass) return undefined;
  const shown = movesOf(cause, examined).flatMap((claim) => classesShownBy(claim, examined.evidence));
  return shown.includes(faultClass) ? undefined : `No claim about ${cause.subject} shows "${faultClass}".`;
}

function failsProbe(claim: Claim, evidence: readonly Evidence[]): boolean {
  return evidence.some(({ id, read, outcome }) => {
    if (read !== "probe" || outcome.kind !== "found" || !claim.evidence.includes(id)) return false;
    const probe = outcome.result as ProbeResult;
    return probe.kind === "health" && !probe.ok && sameSubject(probe, claim);
  });
}

/** By what rose: a metric's aspect, or a measure of spans. */
const RISES: Readonly<Record<string, FaultClass>> = {
  cpu: "cpu-saturation",
  memory: "resource-leak",
  pool: "resource-leak",
  disk: "slowdown",
  queue: "slowdown",
  restarts: "outage",
  latency: "slowdown",
  errors: "errors",
  traffic: "overload",
  success: "errors",
  errorRate: "errors",
  ownErrorRate: "errors",
  unansweredRate: "outage",
  p50Ms: "slowdown",
  p95Ms: "slowdown",
  meanMs: "slowdown",
  selfMeanMs: "slowdown",
  selfP50Ms: "slowdown",
  gapP50Ms: "network-delay",
};

function classesShownBy(claim: Claim, evidence: readonly Evidence[]): FaultClass[] {
  if (failsProbe(claim, evidence)) return ["outage", "errors"];
  const plot = plotOf(claim, evidence);
  if (!plot || !claim.shift) return changesCited(claim, evidence).length > 0 ? ["bad-release"] : [];
  const moved = measure(plot, claim.shift);
  if (!moved?.clear) return [];
  const { series } = plot;
  const rose = moved.after > moved.before;
  if (series.family === "metrics") {
    const { aspect, bad, kind } = metricRole(series);
    return kind !== "host" && bad !== (rose ? "down" : "up") ? [RISES[aspect] ?? "unknown"] : [];
  }
  if (series.family === "logs") return rose ? (series.detail === "info" ? [] : ["errors"]) : ["broken-logic"];
  if (series.family === "steps") return rose ? [] : ["broken-logic"];
  if (plot.measure === "perSecond") return rose ? ["overload"] : moved.after === 0 ? ["outage"] : [];
  return rose ? [RISES[plot.measure] ?? "unknown"] : [];
}
