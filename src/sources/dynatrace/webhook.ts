import { z } from "zod";
import type { Alert } from "../../alerts/alert.ts";
import { Refusal } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { alertsOf } from "./problems.ts";

/** An odd optional field never loses a problem. A placeholder that Dynatrace did not fill counts as absent. */
const text = z
  .union([z.string().refine((value) => !/^\{\w+\}$/.test(value)), z.number().transform(String)])
  .optional()
  .catch(undefined);

const classicSchema = z.object({
  PID: text,
  ProblemID: text,
  State: text,
  ProblemTitle: text,
  ProblemSeverity: text,
  ProblemURL: z
    .url({ protocol: /^https?$/ })
    .optional()
    .catch(undefined),
  Tags: text,
  ImpactedEntities: z.array(z.object({ name: text, entity: text })).catch([]),
  ProblemDetailsJSONv2: z
    .object({ startTime: z.int().positive().max(8e15) })
    .optional()
    .catch(undefined),
});

/** Takes the record that a workflow's problem trigger gives, or a classic notification with the usual placeholders. */
export function parseProblem(body: unknown): Alert[] {
  const record = z.record(z.string(), z.json()).safeParse(body).data;
  if (record?.["event.id"]) return alertsOf(record, undefined);
  const classic = classicSchema.safeParse(body).data;
  const id = classic?.PID || classic?.ProblemID;
  if (!classic || !id) {
    throw new Refusal("invalid", 'This is no Dynatrace problem: it needs "PID", or "event.id" from a workflow.');
  }
  const { ImpactedEntities: entities, ProblemDetailsJSONv2: details } = classic;
  const named = entities.filter(({ name }) => name);
  const asRecord: JsonObject = {
    "event.id": id,
    display_id: classic.ProblemID ?? null,
    "event.name": classic.ProblemTitle ?? null,
    "event.status": classic.State ?? null,
    "event.category": classic.ProblemSeverity ?? null,
    "event.start": details ? new Date(details.startTime).toISOString() : null,
    entity_tags: classic.Tags?.split(",") ?? null,
    affected_entity_ids: named.map(({ entity }) => entity || "unknown"),
    affected_entity_names: named.map(({ name }) => name ?? ""),
  };
  return alertsOf(asRecord, classic.ProblemURL);
}
