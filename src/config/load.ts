import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { isScalar, LineCounter, parseDocument, visit } from "yaml";
import { digestOf } from "../core/digest.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Json, JsonObject } from "../core/json.ts";
import { createRedactor, SECRET_NAME } from "../core/redact.ts";
import { type Problem, problemsOf, unseenCauseIn } from "./problems.ts";
import { type Config, configSchema } from "./schema.ts";
import { secretsByPlace } from "./secrets.ts";

export const DEFAULT_CONFIG_FILE = "nightdesk.yaml";

const VARIABLE = /\$(\$?)\{(?:file:(?!-)([^}]+)|(\w+)(?::-([^}]*))?)\}/g;

type Environment = Readonly<Record<string, string | undefined>>;

export function defaultConfig(): Config {
  return { ...configSchema.parse({}), secrets: [] };
}

/** The same for two configurations that mean the same, whatever their comments and layout. */
export function fingerprintOf(config: Config): string {
  return digestOf(plainOf(config));
}

export function plainOf({ secrets: _, ...sections }: Config): JsonObject {
  const listed = (_key: string, value: unknown) => (value instanceof Map || value instanceof Set ? [...value] : value);
  return JSON.parse(JSON.stringify(sections, listed));
}

/** Reads the given file, else `nightdesk.yaml` in the working folder if there is one, else gives the defaults. */
export async function findConfig(file: string | undefined): Promise<Config> {
  return loadConfig(file ?? (existsSync(DEFAULT_CONFIG_FILE) ? DEFAULT_CONFIG_FILE : undefined));
}

export async function loadConfig(file: string | undefined): Promise<Config> {
  if (file === undefined) return defaultConfig();
  const text = await readFile(file, "utf8").catch((error) => {
    throw new Refusal("invalid", `Cannot read the configuration ${file}: ${messageOf(error)}`);
  });
  return parseConfig(text, file, process.env);
}

/** Throws a `Refusal` that gives every problem with its line. */
export function parseConfig(text: string, file: string, environment: Environment): Config {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const secrets: string[] = [];
  const problems: Problem[] = document.errors.map(({ pos, message }) => ({ offset: pos[0], message }));
  if (problems.length > 0 || text.includes("\0")) problems.splice(0, Infinity, ...(unseenCauseIn(text) ?? problems));

  function secretIn(path: string, offset: number): string {
    try {
      const secret = readFileSync(resolve(dirname(file), path), "utf8").trim();
      if (secret === "" || secret.includes("\0")) throw new Error("it is empty, or not UTF-8 text");
      secrets.push(secret);
      return secret;
    } catch (error) {
      problems.push({ offset, message: `cannot read a secret from ${path}: ${messageOf(error)}` });
      return "";
    }
  }

  // Variables are filled in after parsing, so their values stay text whatever they hold.
  visit(document, {
    Scalar(key, node) {
      if (key === "key" || typeof node.value !== "string") return;
      node.value = node.value.replace(
        VARIABLE,
        (whole, escaped: string, path: string | undefined, name: string, fallback?: string) => {
          if (escaped) return whole.slice(1);
          if (path) return secretIn(path.trim(), node.range?.[0] ?? 0);
          const value = environment[name] || fallback;
          if (value === undefined) {
            const message = `${name} is not set; export it, or write \${${name}:-default}`;
            problems.push({ offset: node.range?.[0] ?? 0, message });
          } else if (SECRET_NAME.test(name) || /_KEY$/i.test(name)) secrets.push(value);
          return value ?? "";
        },
      );
    },
    // A key whose entries are all commented out means the same as no key.
    Pair: (_, { value }, path) =>
      path.length <= 2 && isScalar(value) && value.value === null ? visit.REMOVE : undefined,
  });

  if (problems.length === 0) {
    const contents = contentsOf(document, file);
    secrets.push(...secretsByPlace(contents as Json));
    const result = configSchema.safeParse(contents, { reportInput: true });
    if (result.success) return withRunbooksFound({ ...result.data, secrets: [...new Set(secrets)] }, file);
    problems.push(...problemsOf(result.error.issues, document));
  }
  const lines = problems
    .sort((a, b) => a.offset - b.offset)
    .map(({ offset, message }) => `${file}, line ${lineCounter.linePos(offset).line}: ${message}`);
  throw new Refusal("invalid", createRedactor(secrets)(lines.join("\n")));
}

/** Their paths start from the configuration's own folder, wherever the command runs. */
function withRunbooksFound(config: Config, file: string): Config {
  const runbooks = config.lookups.runbooks.map((path) => resolve(dirname(file), path));
  const missing = runbooks.find((path) => !existsSync(path));
  if (missing) throw new Refusal("invalid", `${file}: lookups.runbooks: there is no ${missing}`);
  return { ...config, lookups: { ...config.lookups, runbooks } };
}

function contentsOf(document: ReturnType<typeof parseDocument>, file: string): unknown {
  try {
    return document.toJS() ?? {};
  } catch (error) {
    throw new Refusal("invalid", `${file}: ${messageOf(error)}`);
  }
}
