import { formatDuration } from "../../core/format.ts";
import { type SubjectRef, sameSubject } from "../../core/subject.ts";
import type { Case } from "./case.ts";
import { classProblem, displacementProblem, movesOf } from "./challenge.ts";
import { startOf } from "./movement.ts";
import { type Judgement, judged } from "./verdict.ts";

/** The cause does not start after the symptom, and the strongest rival was examined. */
export function causeStands(examined: Case): Judgement {
  const { cause, computed, authored } = examined;
  if (!cause) return { passed: true, reason: "No cause is named." };
  const rival = computed.suspects.find((suspect) => !sameSubject(suspect, cause));
  const problems = [
    lateness(cause, examined),
    rival && !wasExamined(rival, examined) ? `The strongest rival, ${rival.subject}, was not examined.` : undefined,
    authored && displacementProblem(cause, examined),
    authored && classProblem(cause, examined),
  ];
  return judged(
    problems.filter((problem) => problem !== undefined),
    `${cause.subject} did not start after the symptoms, and ${rival ? `${rival.subject} was examined too` : "has no rival"}.`,
  );
}

/** It fails only when the sampling leaves no doubt about the order. */
function lateness(cause: SubjectRef, examined: Case): string | undefined {
  const { computed, evidence } = examined;
  const [first] = computed.suspects;
  const known = first && sameSubject(first, cause) ? first.claims : [];
  const own = examined.authored ? movesOf(cause, examined) : [];
  const began = Math.min(...[...known, ...own].flatMap((claim) => startOf(claim, evidence)?.earliest ?? []));
  const felt = Math.min(...computed.symptoms.flatMap((claim) => startOf(claim, evidence)?.latest ?? []));
  if (!Number.isFinite(began) || began <= felt) return undefined;
  return `What is cited against ${cause.subject} starts at least ${formatDuration(began - felt)} after the symptoms.`;
}

function wasExamined(rival: SubjectRef, { authored, calls, computed }: Case): boolean {
  if (authored) return calls.some(({ about, outcome }) => outcome === "found" && about && sameSubject(about, rival));
  return computed.suspects.some((suspect) => sameSubject(suspect, rival) && suspect.claims.length > 0);
}
