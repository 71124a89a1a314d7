import { defaultConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { randomId } from "../core/digest.ts";
import { createRedactor } from "../core/redact.ts";
import type { Diagnosis } from "../investigate/diagnosis.ts";
import type { Evidence } from "../investigate/evidence.ts";
import { Lookups } from "../investigate/lookups/lookups.ts";
import type { ModelCall } from "../investigate/model/call.ts";
import { investigateWithModel } from "../investigate/model/investigator.ts";
import { openModels } from "../investigate/model/models.ts";
import { describeObservation } from "../investigate/model/review.ts";
import { Reader } from "../investigate/reader.ts";
import { renderDiagnosis, renderReview } from "./diagnose-text.ts";
import { dim, oneLine, print } from "./output.ts";

type Reviewed = Diagnosis & { readonly evidence: readonly Evidence[]; readonly modelCalls: readonly ModelCall[] };

/** `aloud` prints the model's work as it happens, and then its result. */
type Reviewer = (computed: Diagnosis, surveyor: Reader, aloud: boolean) => Promise<Reviewed>;

/** A model that is set up wrongly is refused here, before any file is read. */
export async function openReviewer(config: Config = defaultConfig()): Promise<Reviewer | undefined> {
  const models = await openModels({ environment: process.env, config, clock: Date.now });
  return (
    models &&
    (async (computed, surveyor, aloud) => {
      const lookups = new Lookups(config.lookups, createRedactor(config.secrets));
      const reader = new Reader({ ...surveyor.context, lookups, clock: Date.now, newId: randomId });
      const modelCalls: ModelCall[] = [];
      if (aloud) print("");
      const diagnosis = await investigateWithModel(models, {
        computed,
        evidence: surveyor.evidence,
        reader,
        catalogue: [],
        notes: [],
        cleared: [],
        // A command on files has no journal, so its day is this run.
        account: { owner: "", spent: async () => ({ owner: modelCalls, today: modelCalls }) },
        async observe(observation) {
          if (observation.type === "model.called") modelCalls.push(observation.call);
          if (aloud) print(dim(oneLine(describeObservation(observation))));
        },
      }).finally(() => lookups.close());

      const evidence = [...surveyor.evidence, ...reader.evidence];
      if (aloud && diagnosis.review) print(`\n${renderReview(diagnosis.review)}`);
      if (aloud && diagnosis.review?.outcome === "revised") print(`\n${renderDiagnosis(diagnosis, evidence)}`);
      return { ...diagnosis, evidence, modelCalls };
    })
  );
}
