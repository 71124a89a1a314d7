import { repeat } from "../../core/repeat.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { Diagnosis } from "../../investigate/diagnosis.ts";
import { evidenceOf } from "../../investigate/evidence-store.ts";
import { investigateWithModel } from "../../investigate/model/investigator.ts";
import type { Models } from "../../investigate/model/models.ts";
import { findingOf } from "../../investigate/model/review.ts";
import { accountInJournal } from "../../investigate/model/spending.ts";
import type { Reader } from "../../investigate/reader.ts";
import type { Trigger } from "../events.ts";
import type { Incident } from "../incident.ts";
import { getIncident } from "../store.ts";
import type { StepContext } from "./context.ts";

const WATCH_MS = 200;

/** Keeps a model's earlier review while the finding that it tested stands, so that no money is spent on it twice. */
export function withEarlierReview(computed: Diagnosis, { diagnosis }: Incident, trigger: Trigger): Diagnosis {
  const review = diagnosis?.review;
  if (!review || review.tested !== findingOf(computed) || trigger === "redirect" || trigger === "relapse")
    return computed;
  return review.outcome === "revised" ? diagnosis : { ...computed, review };
}

interface Round {
  readonly round: number;
  readonly computed: Diagnosis;
  readonly cleared: readonly SubjectRef[];
  readonly reader: Reader;
}

/** It stops as soon as the incident moves on, so that an approval or a redirect never waits for a model. */
export async function reviewWithModel(
  { id, notes }: Incident,
  { round, computed, cleared, reader }: Round,
  models: Models,
  { db, incidents, actions }: StepContext,
): Promise<Diagnosis> {
  const { suspects, symptoms, ruledOut } = computed;
  const cited = [...suspects.flatMap(({ claims }) => claims), ...symptoms, ...ruledOut].flatMap(
    ({ evidence }) => evidence,
  );
  const evidence = (await evidenceOf(db, id)).filter((one) => cited.includes(one.id));
  const overtaken = new AbortController();
  const watch = async (): Promise<void> => {
    if ((await getIncident(db, id)).investigating?.round !== round) overtaken.abort("the incident moved on");
  };
  const watching = repeat(watch, WATCH_MS, () => overtaken.abort("the incident could not be read"));
  return investigateWithModel(models, {
    computed,
    evidence,
    reader,
    catalogue: actions.catalogue,
    notes,
    cleared,
    account: accountInJournal(db, id),
    signal: overtaken.signal,
    observe: (observation, attempt, found) =>
      incidents.report(id, { kind: "observed", event: { ...observation, round, attempt } }, found),
  }).finally(() => watching.stop());
}
