import { type Document, isMap, isNode, isScalar } from "yaml";
import { z } from "zod";
import { configSchema } from "./schema.ts";

export interface Problem {
  readonly offset: number;
  readonly message: string;
}

/** Turns the schema's complaints into ones that point at a place in the file and say what would be right. */
export function problemsOf(
  issues: readonly z.core.$ZodIssue[],
  document: Document,
  schema: z.ZodType = configSchema,
): Problem[] {
  return issues.flatMap((issue) => {
    const at = (path: readonly PropertyKey[], text: string): Problem => ({
      offset: offsetOf(document, path),
      message:
        path.length > 0
          ? `${z.core.toDotPath(path)}: ${text}`
          : `${text}; the file should hold settings, as \`name: value\``,
    });
    if (issue.code === "unrecognized_keys") {
      const known = keysAt(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }), issue.path);
      return issue.keys.map((key) => {
        const meant = known.find((one) => loosely(one) === loosely(key));
        return at(
          [...issue.path, key],
          `unknown setting; ${meant ? `write \`${meant}\`` : `use one of ${known.join(", ")}`}`,
        );
      });
    }
    const message = issue.message.replace(/^Invalid (input|option): /, "");
    const missing = issue.input === undefined && issue.code !== "custom";
    return [at(issue.path, missing ? `missing; add it (${message.replace(", received undefined", "")})` : message)];
  });
}

function loosely(key: string): string {
  return key.toLowerCase().replace(/[_-]|s$/g, "");
}

function keysAt(schema: z.core.JSONSchema._JSONSchema | undefined, path: readonly PropertyKey[]): string[] {
  if (typeof schema !== "object") return [];
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices) return [...new Set(choices.flatMap((choice) => keysAt(choice, path)))];
  const [step, ...rest] = path;
  if (step === undefined) return Object.keys(schema.properties ?? {});
  if (typeof step === "number") return Array.isArray(schema.items) ? [] : keysAt(schema.items, rest);
  return keysAt(schema.properties?.[String(step)] ?? schema.additionalProperties, rest);
}

/** Of the deepest part of the path that is in the file. */
export function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  if (path.length === 0) return document.contents?.range?.[0] ?? 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

const UNSEEN_CAUSES: readonly (readonly [RegExp, string])[] = [
  [/\0/, "this is not UTF-8 text; save it as UTF-8"],
  [/\r(?!\n)/, "its lines end in a bare carriage return; save it with LF or CRLF"],
  [/^```/m, "remove the ``` lines that were copied with it"],
  [/^ *\t/m, "indent with spaces, not tabs"],
  [/(?:^ *|:)\u00A0/m, "this has a no-break space, as text from a web page may; type a plain one"],
];

/** For text that does not parse: the parser's own words never name a character that an editor hides. */
export function unseenCauseIn(text: string): [Problem] | undefined {
  const [pattern, message] = UNSEEN_CAUSES.find(([one]) => one.test(text)) ?? [];
  return pattern && message ? [{ offset: text.search(pattern), message }] : undefined;
}
