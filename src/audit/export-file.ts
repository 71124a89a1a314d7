import { createHash } from "node:crypto";
import { z } from "zod";
import { Refusal } from "../core/errors.ts";
import { digestWith, type Head } from "../state/chain.ts";
import { ChainCheck, type Verdict } from "./check.ts";

export const EXPORT_FORMAT = 1;

const envelope = {
  position: z.int(),
  stream: z.string(),
  seq: z.int(),
  type: z.string(),
  at: z.string(),
  actor: z.string(),
  data: z.string(),
  digest: z.string(),
  hash: z.string(),
  erased_by: z.int().nullable(),
};
const whole = z.strictObject({ ...envelope, salt: z.string() });
/** `redacted` is the digest of the data as the server holds it. */
const redacted = z.strictObject({ ...envelope, redacted: z.string() });
const lineSchema = z.union([whole, redacted, z.strictObject({ ahead: whole })]);
const headerSchema = z.object({ nightdeskAudit: z.int() });
const endSchema = z.object({ digest: z.string() });

export type ExportLine = z.output<typeof lineSchema>;

export function redactedText(line: z.output<typeof redacted>): string {
  return JSON.stringify([line.position, line.redacted, line.data]);
}

function parsed<Schema extends z.ZodType>(schema: Schema, text: string): z.output<Schema> | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function requireHeader(text: string): void {
  const format = parsed(headerSchema, text)?.nightdeskAudit;
  if (format === undefined) throw new Refusal("invalid", "This is not a file from `nightdesk audit export`.");
  if (format > EXPORT_FORMAT) throw new Refusal("conflict", "A newer Nightdesk wrote this export. Upgrade to read it.");
}

/** Needs no server and no store. */
export async function verifyExport(lines: AsyncIterable<string>, heads: readonly Head[]): Promise<Verdict> {
  const check = new ChainCheck(heads);
  const redactions = createHash("sha256");
  let [number, isBegun] = [0, false];
  let last = { position: 0, type: "", data: "" };
  for await (const raw of lines) {
    number += 1;
    const text = raw.trim();
    if (text === "") continue;
    if (!isBegun) {
      requireHeader(text);
      isBegun = true;
      continue;
    }
    const line = parsed(lineSchema, text);
    if (!line) check.fault(last.position + 1, `Line ${number} is not an entry.`);
    else if ("ahead" in line) {
      const { position, salt, data } = line.ahead;
      check.expect({ position, found: digestWith(salt, data) }, data);
    } else {
      if ("redacted" in line) redactions.update(redactedText(line));
      check.add({ ...line, found: "redacted" in line ? line.redacted : digestWith(line.salt, line.data) });
      // A redacted entry is taken on the word of the last one, so it cannot be the last itself.
      last = "redacted" in line ? { ...line, type: "" } : line;
    }
  }
  if (!isBegun) requireHeader("");
  if (last.type !== "audit.exported") {
    check.fault(last.position + 1, `The export was cut off after entry ${last.position}.`);
  } else if (parsed(endSchema, last.data)?.digest !== redactions.digest("hex")) {
    check.fault(last.position, "An entry that is marked as redacted was edited.");
  }
  return check.finish();
}
