import { closeSync, fdatasyncSync, fsyncSync, ftruncateSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";

const HEADER_BYTES = 8;

/**
 * Commits that DuckDB has not been given yet. Its own commit takes milliseconds of CPU however few the rows, and one
 * here a synced write. Each entry is its length, a checksum and its content. The checksum starts from the log's
 * `epoch`, so entries of an earlier one, or of another store, are as invalid as a torn one.
 */
export class RedoLog<Entry> {
  readonly #path: string;
  readonly #file: number;
  #seed: number;

  constructor(path: string, epoch: string) {
    this.#path = path;
    this.#seed = crc32(epoch);
    this.#file = openSync(path, "a");
    if (process.platform === "win32") return;
    const folder = openSync(dirname(path), "r");
    fsyncSync(folder);
    closeSync(folder);
  }

  /** Up to the first that is not whole, which was never acknowledged. */
  entries(): Entry[] {
    const entries: Entry[] = [];
    for (let rest = readFileSync(this.#path); rest.length > HEADER_BYTES; ) {
      const content = rest.subarray(HEADER_BYTES, HEADER_BYTES + rest.readUInt32LE(0));
      if (content.length === 0 || crc32(content, this.#seed) !== rest.readUInt32LE(4)) break;
      entries.push(deserialize(content));
      rest = rest.subarray(HEADER_BYTES + content.length);
    }
    return entries;
  }

  /** The entry is on disk when this returns. After a failure, the log must be opened anew. */
  append(entry: Entry): void {
    const content = serialize(entry);
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt32LE(content.length, 0);
    header.writeUInt32LE(crc32(content, this.#seed), 4);
    writeFileSync(this.#file, Buffer.concat([header, content]));
    fdatasyncSync(this.#file);
  }

  /** Empties it, once its entries are safe elsewhere. */
  restart(epoch: string): void {
    this.#seed = crc32(epoch);
    ftruncateSync(this.#file);
  }

  close(): void {
    closeSync(this.#file);
  }
}
