import { LineCounter, parseDocument } from "yaml";
import { z } from "zod";
import { offsetOf, type Problem, problemsOf } from "../../config/problems.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import { duration } from "../../core/schemas.ts";

const MAX_TIMES = 1000;

const label = z.union([z.string().trim().min(1), z.number().transform(String)], { error: "expected some text" });

const callSchema = z.strictObject({
  tool: label,
  args: (z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>).nullish(),
  expect: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(["allow", "hold", "deny"])),
  because: label.optional(),
  result: (z.unknown() as z.ZodType<Json>).optional(),
  after: duration.default(0),
  times: z.int().min(1).max(MAX_TIMES).default(1),
  run: label.optional(),
});

const caseSchema = z.strictObject({
  name: label,
  agent: label,
  environment: z.string().default(""),
  namespace: z.string().default(""),
  request: z.string().optional(),
  calls: z.array(callSchema).min(1, "give at least one call"),
});

const fileSchema = z.strictObject({ cases: z.array(caseSchema).min(1, "give at least one case") });

/** `place` is the file and the line. */
type Placed<Value> = Value & { readonly place: string };
export type CaseCall = Placed<z.output<typeof callSchema>>;
export type Case = Placed<Omit<z.output<typeof caseSchema>, "calls">> & { readonly calls: readonly CaseCall[] };

/** Throws a `Refusal` that gives every problem with its line. */
export function parseCases(text: string, file: string): Case[] {
  if (text.includes("\0")) throw new Refusal("invalid", `${file} is not UTF-8 text; save it as UTF-8.`);
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const placeOf = (offset: number): string => `${file}, line ${lineCounter.linePos(offset).line}`;
  const refusal = (problems: readonly Problem[]): Refusal =>
    new Refusal("invalid", problems.map(({ offset, message }) => `${placeOf(offset)}: ${message}`).join("\n"));
  if (document.errors.length > 0)
    throw refusal(document.errors.map(({ pos, message }) => ({ offset: pos[0], message })));

  let contents: unknown;
  try {
    contents = document.toJS() ?? {};
  } catch (error) {
    throw new Refusal("invalid", `${file}: ${messageOf(error)}`);
  }
  const { data, error } = fileSchema.safeParse(contents, { reportInput: true });
  if (!data) throw refusal(problemsOf(error.issues, document, fileSchema));
  return data.cases.map((one, index) => ({
    ...one,
    place: placeOf(offsetOf(document, ["cases", index])),
    calls: one.calls.map((call, at) => ({
      ...call,
      place: placeOf(offsetOf(document, ["cases", index, "calls", at])),
    })),
  }));
}
