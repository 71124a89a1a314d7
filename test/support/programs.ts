import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

/** Where `.ci/run` puts the programs that no system package holds. */
export const TOOLS =
  process.env.NIGHTDESK_TOOLS ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "nightdesk-tools");

/** The full path of a program that a real test needs. `installer` names its script in .ci/install. */
export function findProgram(name: string, installer = name): string {
  const folders = [join(TOOLS, "bin"), ...(process.env.PATH ?? "").split(delimiter)];
  const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  if (found) return found;
  throw new Error(`${name} is missing. Install it with: bash -c '. .ci/tools.sh; . .ci/install/${installer}.sh'`);
}
