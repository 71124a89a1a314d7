import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { configSchema } from "../config/schema.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { SCHEMA_FILE, TEMPLATE } from "./template.ts";

export interface Written {
  readonly schemaFile: string;
  /** False when a configuration was already there, and was left as it is. */
  readonly isNew: boolean;
}

function editorSchema(): object {
  const schema = z.toJSONSchema(configSchema, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    // An editor sees a URL before its variables are filled in.
    override: ({ jsonSchema }) => void delete jsonSchema.format,
  });
  return { ...schema, title: "Nightdesk's configuration" };
}

/** The schema is written afresh each time, so that it follows an upgrade. A configuration never is. */
export async function initialise(file: string): Promise<Written> {
  const schemaFile = join(dirname(file), SCHEMA_FILE);
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(schemaFile, `${JSON.stringify(editorSchema(), null, 2)}\n`);
    await writeFile(file, TEMPLATE, { flag: "wx" });
    return { schemaFile, isNew: true };
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    if (code === "EEXIST" && path === file) return { schemaFile, isNew: false };
    throw new Refusal("invalid", `Cannot write ${file}: ${messageOf(error)}`);
  }
}
