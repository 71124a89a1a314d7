import { eachInTurns } from "../../core/turns.ts";
import type { Scene } from "../scene.ts";
import { withoutBursts } from "./bursts.ts";
import { callGap } from "./call-gap.ts";
import { changes } from "./changes.ts";
import { dependency } from "./dependency.ts";
import { errorOrigin } from "./error-origin.ts";
import { type Finder, type Finding, groundKey, NOTABLE } from "./finding.ts";
import { logTemplates } from "./log-templates.ts";
import { metricSymptoms } from "./metric-symptoms.ts";
import { otherMetrics } from "./other-metrics.ts";
import { requestSymptoms } from "./request-symptoms.ts";
import { resources } from "./resources.ts";
import { selfTime } from "./self-time.ts";
import { silence } from "./silence.ts";
import { trafficSurge } from "./traffic-surge.ts";
import { unansweredCalls } from "./unanswered-calls.ts";
import { vanishedCalls } from "./vanished-calls.ts";

const FINDERS: readonly Finder[] = [
  requestSymptoms,
  metricSymptoms,
  resources,
  otherMetrics,
  selfTime,
  callGap,
  errorOrigin,
  unansweredCalls,
  dependency,
  vanishedCalls,
  logTemplates,
  changes,
  trafficSurge,
  silence,
];

/** Weaker findings than this are noise. */
const LEAST_STRENGTH = 0.01;

/** Strongest first. */
export async function findAll(scene: Scene): Promise<Finding[]> {
  const byFinder: (readonly Finding[])[] = [];
  await eachInTurns(FINDERS, (finder) => byFinder.push(finder(scene)), 1);
  const found = withoutBursts(byFinder.flat(), scene).filter(({ strength }) => strength >= LEAST_STRENGTH);
  // An SDK reports the same requests as spans and as metrics, and spans name the operation.
  const inSpans = new Set(found.filter((one) => one.harm?.scale === "spans" && one.strength >= NOTABLE).map(groundKey));
  return found
    .filter((finding) => finding.harm?.scale === "spans" || !inSpans.has(groundKey(finding)))
    .sort((a, b) => b.strength - a.strength || a.text.localeCompare(b.text));
}
