import { createReadStream } from "node:fs";
import { finished } from "node:stream";
import { createGunzip } from "node:zlib";
import { MIB } from "../../core/bytes.ts";
import { Refusal } from "../../core/errors.ts";
import { LIMITS } from "./limits.ts";

/** One export request of a file, still as bytes. */
export interface FileRequest {
  /** Where it starts, counting from 1. */
  readonly line: number;
  readonly body: Buffer;
}

export interface FileEvents {
  /** Told the size on disk of each piece that is read. */
  onRead(bytes: number): void;
  onTornGzip(): void;
}

const READ_BYTES = MIB;
/** A piece of gzip data can swell a thousand times, and is held whole. */
const GZIP_BYTES = 64 * 1024;
const NEWLINE = 0x0a;
const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

/** Streams the requests of an OTLP/JSON file, plain or gzipped: one to a line, or indented as `jq` prints them. */
export async function* readRequests(path: string, events: FileEvents): AsyncGenerator<FileRequest> {
  const request = new Pieces(path);
  let number = 0;
  let started = false;
  for await (const line of splitLines(path, plainChunks(path, events))) {
    number++;
    if (request.size > 0) {
      request.add(line);
      if (line[0] === 0x7d) yield request.take();
      continue;
    }
    // Trimming also drops a byte-order mark.
    const opening = line.toString("utf8", 0, 1024).trim();
    if (opening === "" && line.length <= 1024) continue;
    if (!started && !opening.startsWith("{")) throw notJsonLines(path);
    started = true;
    request.line = number;
    if (opening === "{") request.add(line);
    else yield { line: number, body: line };
  }
  if (request.size > 0) yield request.take();
}

function notJsonLines(path: string): Refusal {
  return new Refusal(
    "invalid",
    `${path} is not OTLP/JSON lines: UTF-8 text with one JSON object on each line, plain or gzipped. ` +
      'In the Collector\'s file exporter, set "format: json" and no "compression"; protobuf and zstd are not read.',
  );
}

/** Gathers a line or request that arrives in pieces, up to the size limit. */
class Pieces {
  line = 1;
  size = 0;
  readonly #path: string;
  readonly #pieces: Buffer[] = [];

  constructor(path: string) {
    this.#path = path;
  }

  add(piece: Buffer): void {
    this.size += piece.length;
    if (this.size > LIMITS.bodyBytes) {
      const limit = `${LIMITS.bodyBytes / MIB} MiB`;
      throw new Refusal("too-large", `${this.#path}, line ${this.line}: The request is larger than ${limit}.`);
    }
    this.#pieces.push(piece);
  }

  take(): FileRequest {
    this.size = 0;
    return { line: this.line, body: Buffer.concat(this.#pieces.splice(0)) };
  }
}

/** Works on bytes, since only the store's worker needs the text. */
async function* splitLines(path: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const pieces = new Pieces(path);
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      pieces.add(chunk.subarray(start, end + 1));
      yield pieces.take().body;
      pieces.line++;
      start = end + 1;
    }
    pieces.add(chunk.subarray(start));
  }
  if (pieces.size > 0) yield pieces.take().body;
}

async function* plainChunks(path: string, events: FileEvents): AsyncGenerator<Buffer> {
  let inflater: Inflater | undefined;
  let first = true;
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: READ_BYTES }) as AsyncIterable<Buffer>) {
      if (first && chunk.subarray(0, 2).equals(GZIP_MAGIC)) inflater = new Inflater();
      first = false;
      events.onRead(chunk.length);
      if (!inflater) yield chunk;
      else
        for (let at = 0; at < chunk.length; at += GZIP_BYTES)
          yield* await inflater.write(chunk.subarray(at, at + GZIP_BYTES));
    }
    if (inflater && !(await inflater.end())) events.onTornGzip();
  } finally {
    inflater?.close();
  }
}

/** Gunzips a piece at a time. A piped stream would drop the output it still held on finding that its input is torn. */
class Inflater {
  readonly #gunzip = createGunzip({ chunkSize: 256 * 1024 });
  readonly #output: Buffer[] = [];
  #fail: (error: Error) => void = () => {};

  constructor() {
    this.#gunzip.on("data", (chunk: Buffer) => this.#output.push(chunk));
    this.#gunzip.on("error", (error) => this.#fail(new Error("its gzip data is damaged", { cause: error })));
  }

  write(chunk: Buffer): Promise<Buffer[]> {
    return new Promise((resolve, reject) => {
      this.#fail = reject;
      this.#gunzip.write(chunk, (error) => error || resolve(this.#output.splice(0)));
    });
  }

  /** Whether the data was whole. */
  end(): Promise<boolean> {
    return new Promise((resolve) => finished(this.#gunzip.end(), (error) => resolve(!error)));
  }

  close(): void {
    this.#gunzip.destroy();
  }
}
