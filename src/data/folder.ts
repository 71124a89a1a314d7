import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, Refusal } from "../core/errors.ts";

export async function makeDataFolder(dataDir: string): Promise<void> {
  const created = await mkdir(dataDir, { recursive: true, mode: 0o700 }).catch((error) => {
    throw new Refusal("invalid", `Cannot use ${dataDir} as the data folder: ${messageOf(error)}`);
  });
  // By default it lies beside the configuration, which people commit.
  if (created) await writeFile(join(dataDir, ".gitignore"), "*\n");
}
