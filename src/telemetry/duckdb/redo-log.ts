import {
  closeSync,
  constants,
  fdatasyncSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readFileSync,
  writeSync,
} from "node:fs";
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
  #end = 0;

  constructor(path: string, epoch: string) {
    this.#path = path;
    this.#seed = crc32(epoch);
    this.#file = openSync(path, constants.O_RDWR | constants.O_CREAT);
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
    const bytes = Buffer.concat([header, content]);
    for (let done = 0; done < bytes.length; ) done += writeSync(this.#file, bytes, done, undefined, this.#end + done);
    fdatasyncSync(this.#file);
    this.#end += bytes.length;
  }

  /**
   * Starts again from the top, once its entries are safe elsewhere. Syncing a file that does not grow leaves the file
   * system's journal alone, for which the guard's own writes would wait.
   */
  restart(epoch: string): void {
    this.#seed = crc32(epoch);
    this.#end = 0;
  }

  /** Removes what earlier epochs left, which may have expired or been erased since. */
  trim(): void {
    ftruncateSync(this.#file, this.#end);
  }

  close(): void {
    closeSync(this.#file);
  }
}
