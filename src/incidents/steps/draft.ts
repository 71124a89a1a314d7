import { messageOf } from "../../core/errors.ts";
import { draftNarrative } from "../../reports/postmortem/narrative.ts";
import { postmortemOf } from "../../reports/postmortem/postmortem.ts";
import type { Incident } from "../incident.ts";
import type { Draft } from "../steering.ts";
import { accountOf } from "./answer.ts";
import type { StepContext } from "./context.ts";

export async function draftStep(incident: Incident, context: StepContext): Promise<void> {
  const { db, incidents, models, redact } = context;
  let draft: Draft;
  try {
    if (!models) throw new Error("no model is configured");
    const computed = await postmortemOf(db, incident.id, redact);
    draft = { status: "written", narrative: await draftNarrative(models, computed, accountOf(incident.id, context)) };
  } catch (error) {
    // A restart takes the draft up again.
    if (models?.isClosed()) return;
    draft = { status: "failed", reason: redact(messageOf(error)) };
  }
  await incidents.report(incident.id, { kind: "steered", event: { type: "postmortem.changed", draft } });
}
