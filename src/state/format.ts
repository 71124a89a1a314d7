import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { messageOf, Refusal } from "../core/errors.ts";
import { MIGRATIONS } from "./migrations.ts";

/** Offsets in SQLite's file format. */
const USER_VERSION = 60;
const LOG = { header: 32, pageSize: 8, salts: 16 };
const FRAME = { header: 24, salts: 8 };

/**
 * Reads the bytes itself, because SQLite cannot open a file without recovering its log or rebuilding that log's index.
 * Call it before this process opens the file.
 */
export function refuseNewerState(file: string): void {
  const version = Math.max(reading(file, versionInFile), reading(`${file}-wal`, versionInLog));
  if (version > MIGRATIONS.length) {
    throw new Refusal("conflict", `${file} was written by a newer Nightdesk (format ${version}). Upgrade to open it.`);
  }
}

type Read = (at: number, length: number) => Buffer | undefined;

function reading(file: string, find: (read: Read) => number): number {
  if (!existsSync(file)) return 0;
  let descriptor: number;
  try {
    descriptor = openSync(file, "r");
  } catch (error) {
    throw new Refusal("invalid", `Cannot open ${file}: ${messageOf(error)}`);
  }
  try {
    return find((at, length) => {
      const bytes = Buffer.alloc(length);
      return readSync(descriptor, bytes, 0, length, at) === length ? bytes : undefined;
    });
  } finally {
    closeSync(descriptor);
  }
}

function versionInFile(read: Read): number {
  const header = read(0, USER_VERSION + 4);
  return header?.toString("latin1").startsWith("SQLite format 3") ? header.readInt32BE(USER_VERSION) : 0;
}

/** After a crash, the last migration may be in the log alone. */
function versionInLog(read: Read): number {
  const header = read(0, LOG.header);
  if (!header) return 0;
  const salts = header.subarray(LOG.salts, LOG.salts + 8);
  let version = 0;
  for (let at = LOG.header; ; at += FRAME.header + header.readUInt32BE(LOG.pageSize)) {
    const frame = read(at, FRAME.header + USER_VERSION + 4);
    if (!frame?.subarray(FRAME.salts, FRAME.salts + 8).equals(salts)) return version;
    if (frame.readUInt32BE(0) === 1) version = frame.readInt32BE(FRAME.header + USER_VERSION);
  }
}
