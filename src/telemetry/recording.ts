import { readFile, stat } from "node:fs/promises";
import { MIB } from "../core/bytes.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { plural } from "../core/format.ts";
import { parseTopology, type Topology, unknownNames, withTopology } from "../sources/topology.ts";
import { openTelemetryStore } from "./duckdb/open.ts";
import { type FileRequest, readRequests } from "./otlp/file.ts";
import type { Rejected } from "./records.ts";
import type { TelemetryStore } from "./store.ts";

export interface RecordingOptions {
  /** The path of a topology file, whose edges are added to those observed. */
  readonly topology?: string;
  readonly bucketMs?: number;
  readonly onProgress?: (progress: Progress) => void;
  /** Told of what was left out, such as a torn last line. */
  readonly onWarning?: (message: string) => void;
}

/** Sizes are on disk, over all files. A pipe adds nothing to the total. */
export interface Progress {
  readonly file: string;
  readonly readBytes: number;
  readonly totalBytes: number;
}

/** Enough to keep the store's worker busy and let it commit in groups. */
const IN_FLIGHT = { bytes: 16 * MIB, requests: 512 };

/** Loads OTLP/JSON-lines files into a private store, which the caller closes. Throws a `Refusal` for a bad file. */
export async function openRecording(files: readonly string[], options: RecordingOptions = {}): Promise<TelemetryStore> {
  const { onProgress, onWarning = () => {} } = options;
  let totalBytes = 0;
  for (const file of files) totalBytes += await sizeOf(file);
  const topology = options.topology === undefined ? undefined : await readTopology(options.topology);

  const store = await openTelemetryStore({ bucketMs: options.bucketMs });
  try {
    let readBytes = 0;
    for (const file of files) {
      await loadFile(store, file, onWarning, (bytes) => {
        readBytes += bytes;
        onProgress?.({ file, readBytes, totalBytes });
      });
    }
    const extent = await store.extent();
    if (!extent) throw new Refusal("invalid", `There are no spans, metrics or logs in ${files.join(", ")}.`);
    if (!topology) return store;

    const unknown = unknownNames(topology, (await store.subjects({ from: extent.first, to: extent.last + 1 })).items);
    if (unknown.length > 0) {
      const examples = `${unknown.slice(0, 3).join(", ")}${unknown.length > 3 ? ", …" : ""}`;
      onWarning(`${options.topology}: left out ${plural(unknown.length, "name")} with no telemetry (${examples}).`);
    }
    return withTopology(store, topology);
  } catch (error) {
    await store.close();
    throw error;
  }
}

async function sizeOf(file: string): Promise<number> {
  const stats = await stat(file).catch((error) => Promise.reject(unreadable(file, error)));
  if (stats.isDirectory()) throw new Refusal("invalid", `${file} is a folder. Name the files in it.`);
  return stats.size;
}

async function readTopology(file: string): Promise<Topology> {
  const bytes = await readFile(file).catch((error) => Promise.reject(unreadable(file, error)));
  return parseTopology(new TextDecoder().decode(bytes), file);
}

function unreadable(file: string, error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  const missing = error instanceof Error && "code" in error && error.code === "ENOENT";
  if (missing) return new Refusal("not-found", `${file} does not exist.`);
  return new Refusal("invalid", `${file} cannot be read: ${messageOf(error)}.`);
}

interface Sent {
  readonly line: number;
  readonly size: number;
  /** Never rejects, because nothing awaits it until its turn. */
  readonly outcome: Promise<Rejected | { readonly error: unknown }>;
}

async function loadFile(
  store: TelemetryStore,
  file: string,
  warn: (message: string) => void,
  onRead: (bytes: number) => void,
): Promise<void> {
  const sent: Sent[] = [];
  let sentBytes = 0;
  const rejected = { count: 0, first: "" };

  // Settling in order means that the bad line named is the first one.
  async function settle(keep: typeof IN_FLIGHT): Promise<void> {
    while (sent.length > keep.requests || sentBytes > keep.bytes) {
      const { line, size, outcome } = sent.shift() as Sent;
      sentBytes -= size;
      const result = await outcome;
      if ("error" in result) {
        const { error } = result;
        throw error instanceof Refusal ? new Refusal(error.kind, `${file}, line ${line}: ${error.message}`) : error;
      }
      rejected.count += result.count;
      if (result.count > 0) rejected.first ||= `line ${line}: ${result.reason}`;
    }
  }

  for await (const { line, body } of wholeRequests(file, warn, onRead)) {
    const size = body.length;
    sentBytes += size;
    await settle({ ...IN_FLIGHT, bytes: Math.max(size, IN_FLIGHT.bytes) });
    const stored = store.ingest({ encoding: "json", gzip: false, body, authenticated: true });
    sent.push({ line, size, outcome: stored.catch((error: unknown) => ({ error })) });
  }
  await settle({ bytes: 0, requests: 0 });
  if (rejected.count > 0)
    warn(`${file}: left out ${plural(rejected.count, "bad record")}, first on ${rejected.first}.`);
}

/** Holds each request back until the next arrives, since only the last may have been cut off in mid-write. */
async function* wholeRequests(
  file: string,
  warn: (message: string) => void,
  onRead: (bytes: number) => void,
): AsyncGenerator<FileRequest> {
  const onTornGzip = (): void => warn(`${file}: its gzip data ends early. What came before is used.`);
  let last: FileRequest | undefined;
  try {
    for await (const request of readRequests(file, { onRead, onTornGzip })) {
      if (last) yield last;
      last = request;
    }
  } catch (error) {
    throw unreadable(file, error);
  }
  if (!last) warn(`${file} is empty.`);
  else if (isTorn(last.body)) warn(`${file}, line ${last.line}: the last line is cut short, and is left out.`);
  else yield last;
}

/** Whether the text opens an object and ends inside it. Anything else that is wrong with it makes it a bad line. */
function isTorn(body: Buffer): boolean {
  const text = body.toString("utf8").trim();
  if (!text.startsWith("{")) return false;
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (character === "\\") at++;
    else if (!quoted && character === "{") depth++;
    else if (!quoted && character === "}" && --depth === 0) return false;
  }
  return true;
}
