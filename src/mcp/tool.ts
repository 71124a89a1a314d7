import type { z } from "zod";
import type { JsonObject } from "../core/json.ts";
import { jsonSchemaOf, parseInput } from "../core/schemas.ts";

export interface Tool {
  readonly name: string;
  readonly description: string;
  /** JSON Schema. */
  readonly parameters: JsonObject;
  /** Text, or a value to show as JSON. What it throws is shown as a failure. */
  run(given: JsonObject): Promise<unknown>;
}

export function defineTool<Input>(
  name: string,
  description: string,
  input: z.ZodType<Input>,
  run: (input: Input) => Promise<unknown>,
): Tool {
  return { name, description, parameters: jsonSchemaOf(input), run: (given) => run(parseInput(input, given)) };
}
