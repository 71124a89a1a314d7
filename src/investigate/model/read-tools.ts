import type { Json, JsonObject } from "../../core/json.ts";
import { jsonSchemaOf } from "../../core/schemas.ts";
import { toInstant } from "../../core/time.ts";
import type { Evidence } from "../evidence.ts";
import type { Reader } from "../reader.ts";
import { type Offer, READS, type Read, type ReadInput, type ReadName } from "../reads.ts";
import type { ToolCall } from "../tool-call.ts";
import { compact } from "./compact.ts";
import type { Tool } from "./conversation.ts";
import type { Scope } from "./scope.ts";

/** One read that a model asked for. */
export interface Asked {
  readonly call: ToolCall;
  readonly name: string;
  readonly input: JsonObject;
  readonly shown: Json;
  /** What it added to the reader's evidence. */
  readonly evidence: readonly Evidence[];
}

/** The scope supplies these. */
const SUPPLIED = ["environment", "namespace", "step"];
const WINDOW = ["from", "to"];

/** Every read of the registry that has something to answer with here, as a tool for a model. */
export async function readTools(
  reader: Reader,
  scope: Scope,
  heard: (asked: Asked) => Promise<unknown>,
): Promise<Tool[]> {
  const toolsOf = async (name: ReadName): Promise<Tool[]> => {
    const read: Read = READS[name];
    const offers = (await read.offers?.(reader.context, scope.subjects)) ?? [plainOffer(name, read, scope)];
    return offers.map(({ input: complete, ...declared }) => ({
      ...declared,
      name: declared.name.replace(/[^\w-]/g, "_").slice(0, 64),
      async run(given) {
        if (typeof given !== "object" || given === null) throw new Error("The arguments must be a JSON object.");
        // Models write null for what they mean to leave out.
        const input = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
        const keptBefore = reader.evidence.length;
        const shown = compact(await reader.read(name, complete(input) as ReadInput<ReadName>), reader, scope);
        const call = reader.calls.at(-1) as ToolCall;
        await heard({ call, name: declared.name, input, shown, evidence: reader.evidence.slice(keptBefore) });
        return shown;
      },
    }));
  };
  return (await Promise.all((Object.keys(READS) as ReadName[]).map(toolsOf))).flat();
}

function plainOffer(name: ReadName, { description, input }: Read, { window, stepMs, subjects }: Scope): Offer {
  const schema = jsonSchemaOf(input) as { properties: JsonObject; required?: string[] };
  const hidden = name === "series" ? [...SUPPLIED, ...WINDOW] : SUPPLIED;
  const properties = Object.fromEntries(Object.entries(schema.properties).filter(([key]) => !hidden.includes(key)));
  const required = (schema.required ?? []).filter((key) => !hidden.includes(key) && !WINDOW.includes(key));
  const times = "from" in schema.properties ? { from: toInstant(window.from), to: toInstant(window.to) } : undefined;
  return {
    name,
    description,
    parameters: { type: "object", properties, required },
    input(given) {
      const subject = subjects.find((one) => one.subject === given.subject);
      if (given.subject !== undefined && !subject) throw new Error("No subject has that name.");
      return { ...times, ...given, ...subject, ...(name === "series" ? { ...times, step: `${stepMs}ms` } : {}) };
    },
  };
}
