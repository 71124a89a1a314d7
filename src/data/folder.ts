import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import Database from "libsql";
import { messageOf, Refusal } from "../core/errors.ts";

export async function makeDataFolder(dataDir: string): Promise<void> {
  const created = await mkdir(dataDir, { recursive: true, mode: 0o700 }).catch((error) => {
    throw new Refusal("invalid", `Cannot use ${dataDir} as the data folder: ${messageOf(error)}`);
  });
  // By default it lies beside the configuration, which people commit.
  if (created) await writeFile(join(dataDir, ".gitignore"), "*\n");
}

/**
 * Keeps other servers out until the function that it gives is called, or the process ends. DuckDB's lock would not do:
 * it goes with the telemetry worker, as on a full disk, and two servers on one state would both act.
 */
export function lockDataFolder(dataDir: string): () => void {
  let lock: Database.Database | undefined;
  try {
    lock = new Database(join(dataDir, "server.lock"));
    lock.exec("pragma journal_mode = off; begin exclusive");
    return () => lock?.open && lock.close();
  } catch (error) {
    lock?.close();
    throw (error as { code?: string }).code === "SQLITE_BUSY"
      ? new Refusal("conflict", `${dataDir} is in use by another Nightdesk. Stop it, or choose another data folder.`)
      : new Refusal("invalid", `Cannot lock ${dataDir}: ${messageOf(error)}`);
  }
}
