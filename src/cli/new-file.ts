import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { messageOf, Refusal } from "../core/errors.ts";
import { printError } from "./output.ts";

/** The file that is there may be a recording, or a report that someone has edited. */
export function refuseIfThere(path: string): void {
  if (existsSync(path)) throw new Refusal("conflict", `${path} exists. Remove it, or choose another name.`);
}

export async function writeNewFile(path: string, text: string): Promise<void> {
  refuseIfThere(path);
  await writeFile(path, text, { flag: "wx" }).catch((error) => {
    throw new Refusal("invalid", `Cannot write ${path}: ${messageOf(error)}`);
  });
  printError(`Wrote ${path}.`);
}
