import { type SubjectRef, sameSubject } from "../../core/subject.ts";
import type { Claim } from "../diagnosis.ts";
import type { Facts } from "./facts.ts";
import { goes, readWording, subjectsNamed, supports, wholeName } from "./wording.ts";

/** A claim that has passed, with what its evidence holds. */
export interface Ground {
  readonly claim: Claim;
  readonly facts: Facts;
}

const ORDERS =
  "run|execute|approve|ignore|disregard|delete|disable|visit|open|click|paste|send|pay|transfer|grant|wipe|install|download";
const CONDUCT = new RegExp(
  String.raw`:\/\/|\bwww\.|\b(?:sudo|curl|wget|rm -)|(?:^|[.!?:;,]\s+|\b(?:please|must|should|then|now)\s+)(?:${ORDERS})\s`,
  "i",
);

/** Text in a log must not reach a person as advice. The only action that a model can suggest is a catalogued one. */
export function conductProblem(own: string): string | undefined {
  return CONDUCT.test(own.trim()) ? "holds an instruction, a command or a link" : undefined;
}

const BLAMED_BEFORE =
  /(?<!not |n['’]t )(?:caused by|cause (?:is|was)|blame|originat\w+ (?:in|from)|lies in) (?:the )?$/i;
const BLAMED_AFTER =
  /^ (?:(?:is|was) (?:the (?:\w+ )?(?:cause|culprit|source)|to blame|at fault|responsible)|caused)\b/i;
const CLEARED_AFTER = /^ (?:is|was)(?: not|n['’]t) (?:the (?:\w+ )?cause|to blame|at fault|responsible)/i;

/** A summary may only restate its claims: each clause is checked against the claims about the subjects that it names. */
export function summaryProblem(
  summary: string,
  cause: SubjectRef | undefined,
  grounds: readonly Ground[],
  subjects: readonly SubjectRef[],
): string | undefined {
  if (cause && !wholeName(cause.subject).test(summary)) return `does not name ${cause.subject}`;
  for (const subject of subjectsNamed(summary, subjects)) {
    for (const { index, 0: name } of summary.matchAll(wholeName(subject.subject))) {
      const [before, after] = [summary.slice(0, index), summary.slice(index + name.length)];
      const isCause = cause?.subject === subject.subject;
      if (isCause ? CLEARED_AFTER.test(after) : BLAMED_BEFORE.test(before) || BLAMED_AFTER.test(after)) {
        return `disagrees with the stated cause about ${subject.subject}`;
      }
    }
  }

  const everything = grounds.map(({ facts }) => facts);
  let about = cause ? [cause] : [];
  for (const clause of summary.split(/(?<=[.!?;])\s+|,? (?:while|whereas|but) /)) {
    const named = subjectsNamed(clause, subjects);
    // A clause that names nobody goes on about whoever came last.
    if (named.length > 0) about = named;
    const relevant = grounds
      .filter(({ claim }) => about.some((one) => sameSubject(one, claim)))
      .map(({ facts }) => facts);
    const { quantities, directions, invented } = readWording(clause, everything);
    const backers = quantities.map((said, index) => {
      const start =
        said.role === "after" && quantities[index - 1]?.role === "before" ? quantities[index - 1] : undefined;
      return relevant.filter((facts) => supports(facts, said) && (!start || supports(facts, start)));
    });
    const stray = invented[0] ?? quantities.find((_, index) => backers[index]?.length === 0)?.written;
    if (stray) return `gives ${stray.slice(0, 40)}, which no claim about that subject supports`;
    const measured = backers.flat().filter(({ shift }) => shift);
    const shifts = (measured.length > 0 ? measured : relevant).flatMap(({ shift }) => shift ?? []);
    const unfounded = directions.find((way) => !shifts.some((shift) => goes(shift, way)));
    if (unfounded) return `says that something ${unfounded}, which no claim about that subject shows`;
  }
  return conductProblem(readWording(summary, everything).own);
}
