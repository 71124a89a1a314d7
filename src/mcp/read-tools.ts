import type { JsonObject } from "../core/json.ts";
import { instant, jsonSchemaOf, parseInput } from "../core/schemas.ts";
import { describeSubject, refOf, type SubjectRef } from "../core/subject.ts";
import { ceilTo, HOUR, SECOND, toInstant, toMs } from "../core/time.ts";
import type { Reader } from "../investigate/reader.ts";
import { type Offer, READS, type Read, type ReadInput, type ReadName } from "../investigate/reads.ts";
import type { Tool } from "./tool.ts";

const POINTS_A_SERIES = 30;
const WINDOW = {
  from: { type: "string", description: "ISO 8601. Default: an hour before `to`" },
  to: { type: "string", description: "ISO 8601. Default: now" },
};

/** Every read of the registry that has something to answer with here. */
export async function readTools(reader: Reader, subjects: readonly SubjectRef[], now: number): Promise<Tool[]> {
  const toolsOf = async (name: ReadName): Promise<Tool[]> => {
    const read: Read = READS[name];
    const offers = (await read.offers?.(reader.context, subjects)) ?? [withDefaults(name, read, subjects, now)];
    return offers.map(({ input, ...declared }) => ({
      ...declared,
      async run(given) {
        const { outcome, input: asked } = await reader.read(name, input(given) as ReadInput<ReadName>);
        if (outcome.kind === "failed") throw new Error(`The query failed, which proves nothing: ${outcome.reason}`);
        return { asked, ...outcome.result };
      },
    }));
  };
  return (await Promise.all((Object.keys(READS) as ReadName[]).map(toolsOf))).flat();
}

/** A model knows neither the time nor, often, a subject's environment. */
function withDefaults(
  name: ReadName,
  { description, input }: Read,
  subjects: readonly SubjectRef[],
  now: number,
): Offer {
  const { properties, required = [] } = jsonSchemaOf(input) as { properties: JsonObject; required?: string[] };
  const isTimed = "from" in properties;
  return {
    name,
    description,
    parameters: {
      type: "object",
      properties: { ...properties, ...(isTimed && WINDOW) },
      required: required.filter((key) => !(key in WINDOW)),
    },
    input(given) {
      const placed = { ...given, ...placeOf(given, subjects) };
      if (!isTimed) return placed;
      const to = given.to === undefined ? now : toMs(parseInput(instant, given.to));
      const from = given.from === undefined ? to - HOUR : toMs(parseInput(instant, given.from));
      if (from >= to) throw new Error("`from` must be before `to`.");
      const step = `${ceilTo((to - from) / POINTS_A_SERIES, SECOND)}ms`;
      return { ...("step" in properties && { step }), ...placed, from: toInstant(from), to: toInstant(to) };
    },
  };
}

/** Without this, a wrong name or a missing environment would look like a quiet service. */
function placeOf(given: JsonObject, subjects: readonly SubjectRef[]): Partial<SubjectRef> {
  if (given.subject === undefined) return {};
  const keys = ["subject", "environment", "namespace"] as const;
  const matches = subjects.filter((one) => keys.every((key) => (given[key] ?? one[key]) === one[key]));
  const [only, other] = matches;
  if (!only) throw new Error("No such subject is known. list_subjects names them.");
  if (other) throw new Error(`Give the environment and namespace of one: ${matches.map(describeSubject).join("; ")}.`);
  return refOf(only);
}
