import { createReadStream, existsSync } from "node:fs";
import { mkdir, open, readdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { sql } from "kysely";
import { extract } from "tar";
import { headsIn } from "../audit/head.ts";
import { verifyStore } from "../audit/verify.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Environment } from "../investigate/model/settings.ts";
import type { Head } from "../state/chain.ts";
import { openState, type StateDatabase } from "../state/database.ts";
import { Journal, type Stamp } from "../state/journal.ts";
import { databaseUrlIn, openStateOf, stateFileIn } from "../state/location.ts";
import { FORMAT_VERSION } from "../telemetry/duckdb/schema.ts";
import { BACKUP_FORMAT, type Manifest, manifestSchema, PARTS } from "./archive.ts";
import { type Disarmed, disarm } from "./disarm.ts";
import { lockDataFolder, makeDataFolder } from "./folder.ts";

export interface Restored extends Disarmed {
  readonly takenAt: string;
  /** Absent when another tool did the restoring. */
  readonly hasTelemetry?: boolean;
  /** What `audit verify` finds in it. It is restored all the same, since it may be the only copy. */
  readonly auditProblems: readonly string[];
}

/** Makes a data folder from a backup. No state appears there until it is whole and safe to serve. */
export async function restore(file: string, dataDir: string, keepTokens: boolean, stamp: Stamp): Promise<Restored> {
  if (!existsSync(file)) throw new Refusal("invalid", `There is no file ${file}.`);
  await makeDataFolder(dataDir);
  if ((await readdir(dataDir)).some((name) => /^(state|telemetry)\./.test(name))) {
    throw new Refusal("conflict", `${dataDir} already holds data. Move it aside, or choose another --data-dir.`);
  }
  const staging = join(dataDir, "restore.tmp");
  await rm(staging, { recursive: true, force: true });
  await mkdir(staging, { mode: 0o700 });
  try {
    const { takenAt, head, telemetryFormat } = await unpack(file, staging);
    const db = await openState(join(staging, PARTS.state));
    let restored: Restored;
    try {
      const made = await makeSafe(db, { takenAt, heads: headsIn(head) }, keepTokens, stamp);
      restored = { ...made, hasTelemetry: telemetryFormat !== undefined };
      // The log stays behind, so the file must hold all of it.
      await sql`pragma wal_checkpoint(truncate)`.execute(db);
    } finally {
      await db.destroy();
    }
    for (const part of restored.hasTelemetry ? [PARTS.telemetry, PARTS.state] : [PARTS.state]) {
      const handle = await open(join(staging, part), "r+");
      await handle.sync().finally(() => handle.close());
      await rename(join(staging, part), join(dataDir, part));
    }
    return restored;
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

/** For a state that was put back with other tools, such as PostgreSQL's or a disk's snapshot. */
export async function disarmRestored(
  dataDir: string,
  environment: Environment,
  keepTokens: boolean,
  stamp: Stamp,
): Promise<Restored> {
  if (!databaseUrlIn(environment) && !existsSync(stateFileIn(dataDir))) {
    throw new Refusal("invalid", `${dataDir} holds no state. Give --data-dir, or set NIGHTDESK_DATABASE_URL.`);
  }
  const unlock = databaseUrlIn(environment) ? undefined : lockDataFolder(dataDir);
  let db: StateDatabase | undefined;
  try {
    db = await openStateOf(dataDir, environment);
    if (databaseUrlIn(environment)) await refuseIfServed(db);
    const last = await db.selectFrom("events").select("at").orderBy("position", "desc").limit(1).executeTakeFirst();
    if (!last) throw new Refusal("invalid", "The database is empty. Restore it first.");
    return await makeSafe(db, { takenAt: last.at, heads: [] }, keepTokens, stamp);
  } finally {
    await db?.destroy();
    unlock?.();
  }
}

/** With the live database's URL left in the shell, disarming would revoke every token of the running install. */
async function refuseIfServed(db: StateDatabase): Promise<void> {
  const { replicasOn } = await import("../replicas/presence.ts");
  if ((await replicasOn(db)) === 0) return;
  const mend = "If that is the restored one, stop every replica first.";
  throw new Refusal("conflict", `A Nightdesk is running on the database of NIGHTDESK_DATABASE_URL. ${mend}`);
}

async function makeSafe(
  db: StateDatabase,
  { takenAt, heads }: { readonly takenAt: string; readonly heads: readonly Head[] },
  keepTokens: boolean,
  stamp: Stamp,
): Promise<Restored> {
  const auditProblems = (await verifyStore(db, heads)).problems.map(({ text }) => text);
  const disarmed = await new Journal(db).transact((inside) => disarm(inside, takenAt, keepTokens, stamp));
  return { takenAt, auditProblems, ...disarmed };
}

async function unpack(file: string, folder: string): Promise<Manifest> {
  const parts: string[] = Object.values(PARTS);
  let manifest: Manifest;
  try {
    const isPart = (path: string, entry: object): boolean =>
      parts.includes(path) && "type" in entry && entry.type === "File";
    const files = extract({ cwd: folder, strict: true, sync: true, preserveOwner: false, filter: isPart });
    // gzip's checksum finds a file that was cut or damaged.
    await pipeline(createReadStream(file), createGunzip(), files);
    manifest = manifestSchema.parse(JSON.parse(await readFile(join(folder, PARTS.manifest), "utf8")));
    if (!existsSync(join(folder, PARTS.state))) throw new Error("it holds no state");
  } catch (error) {
    throw new Refusal("invalid", `Cannot unpack ${file} as a whole backup: ${messageOf(error)}`);
  }
  if (manifest.format > BACKUP_FORMAT || (manifest.telemetryFormat ?? 0) > FORMAT_VERSION) {
    throw new Refusal("conflict", `${file} is from a newer Nightdesk, ${manifest.version}. Upgrade to restore it.`);
  }
  return manifest;
}
