import { Refusal } from "../../core/errors.ts";
import { firstOfEach, groupBy } from "../../core/lists.ts";
import { describeSubject, refOf, type SubjectRef, subjectKey } from "../../core/subject.ts";
import { stemsOf } from "../../core/words.ts";
import { subjectsNamed, wholeName } from "../../investigate/self-check/wording.ts";
import type { SeriesRef } from "../../sources/source.ts";

const MOST = 5;

/** Words of a complaint, or of any name, that single nobody out. */
const COMMON = new Set(
  stemsOf(`the and for not are all api app svc service server web get post put delete patch http grpc rpc slow down
    error fail failed timeout request since ago minute hour time last user page prod production staging health status`),
);

/** Whom a report is about: those it names, else those with part of their name in it, else those with an operation in it. */
export async function readWho(
  text: string,
  known: readonly SubjectRef[],
  operations: () => Promise<readonly SeriesRef[]>,
): Promise<SubjectRef[]> {
  const said = new Set(stemsOf(text).filter((word) => !COMMON.has(word)));
  const isSaid = (name: string): boolean => stemsOf(name).some((word) => said.has(word));
  const names = subjectsNamed(text, known).map(({ subject }) => subject);
  let found = known.filter(({ subject }) => (names.length > 0 ? names.includes(subject) : isSaid(subject)));
  if (found.length === 0) {
    const serving = new Set((await operations()).filter(({ name }) => isSaid(name)).map(subjectKey));
    found = known.filter((one) => serving.has(subjectKey(one)));
  }

  for (const part of ["environment", "namespace"] as const) {
    const there = found.filter((one) => one[part] && wholeName(one[part]).test(text));
    if (there.length > 0) found = there;
  }
  const alike = [...groupBy(found, ({ subject }) => subject).values()].find((same) => same.length > 1);
  const isSpread = new Set(found.map(({ environment }) => environment)).size > 1;
  if (alike || isSpread) throw choose(alike ?? found, "Say which environment or namespace.");
  if (found.length > MOST) throw choose(found, "Name the one that you mean.");
  const place = ({ subject }: SubjectRef): number => text.search(wholeName(subject));
  return firstOfEach(found, subjectKey)
    .sort((a, b) => place(a) - place(b))
    .map(refOf);
}

export function listOf(subjects: readonly SubjectRef[]): string {
  const more = subjects.length > 2 * MOST ? `, and ${subjects.length - 2 * MOST} more` : "";
  return `${subjects
    .map(describeSubject)
    .sort()
    .slice(0, 2 * MOST)
    .join(", ")}${more}`;
}

function choose(subjects: readonly SubjectRef[], mend: string): Refusal {
  return new Refusal("invalid", `The report could be about any of ${listOf(subjects)}. ${mend}`);
}
