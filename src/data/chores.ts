import { constants, copyFileSync } from "node:fs";
import Database from "libsql";
import type { Chore } from "../core/aside.ts";
import { messageOf } from "../core/errors.ts";

/** The program behind `doAside`. */

function open(file: string): Database.Database {
  const sqlite = new Database(file);
  // By default, the whole database would be rebuilt in memory.
  sqlite.exec("pragma temp_store = file; pragma synchronous = full; pragma busy_timeout = 10000");
  return sqlite;
}

const CHORES: Readonly<Record<Chore, (file: string, target: string) => void>> = {
  copy: (file, target) => copyFileSync(file, target, constants.COPYFILE_FICLONE),
  snapshot: (file, target) => void open(file).prepare("vacuum into ?").run([target]),
  vacuum(file) {
    const sqlite = open(file);
    sqlite.exec("vacuum");
    const [checkpoint] = sqlite.prepare("pragma wal_checkpoint(truncate)").all() as { busy: number }[];
    if (checkpoint?.busy) throw new Error("another program is reading it. Stop that, and try again.");
  },
};

const [chore, file = "", target = ""] = process.argv.slice(2);
try {
  CHORES[chore as Chore](file, target);
} catch (error) {
  process.stderr.write(messageOf(error));
  process.exitCode = 1;
}
// Without closing the file, so that its log is left to the server.
process.exit();
