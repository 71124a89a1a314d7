import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { Refusal } from "./errors.ts";

export type Chore = "copy" | "snapshot" | "vacuum";

/**
 * Does a chore on a store's file in another process. In this one, SQLite would block the thread, and closing any
 * handle on a file would give up the locks that the store holds on it.
 */
export async function doAside(chore: Chore, file: string, target = ""): Promise<void> {
  const script = createRequire(import.meta.url).resolve("#dist/src/data/chores.js");
  const env = { SQLITE_TMPDIR: dirname(file) };
  await promisify(execFile)(process.execPath, [script, chore, file, target], { env }).catch(({ stderr, message }) => {
    throw new Refusal("busy", `Cannot ${chore} ${file}: ${stderr || message}`);
  });
}
