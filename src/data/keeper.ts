import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PassThrough, type Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { formatHead } from "../audit/head.ts";
import { sealRulings } from "../audit/seals.ts";
import { Refusal } from "../core/errors.ts";
import { toInstant } from "../core/time.ts";
import { VERSION } from "../core/version.ts";
import { isShared } from "../state/database.ts";
import { appendNext, headOf } from "../state/journal.ts";
import { FORMAT_VERSION } from "../telemetry/duckdb/schema.ts";
import { BACKUP_FORMAT, type Manifest, PARTS } from "./archive.ts";
import { type ErasureReport, erase, type Stores } from "./erase.ts";
import { DATA, type DataEvent } from "./events.ts";
import type { ErasureRequest } from "./find.ts";
import { snapshotState } from "./state-file.ts";

/** Takes backups and erases, one at a time: a backup's copies would hold what an erasure says is gone. */
export class Keeper {
  readonly #stores: Stores;
  readonly #staging: string;
  #task: string | undefined;

  constructor(stores: Stores, dataDir: string) {
    this.#stores = stores;
    this.#staging = join(dataDir, "backup.tmp");
  }

  /** Removes the copies of a backup that a crash cut short. */
  tidy(): Promise<void> {
    return rm(this.#staging, { recursive: true, force: true });
  }

  async erase(request: ErasureRequest & { readonly dryRun: boolean }, actor: string): Promise<ErasureReport> {
    const end = this.#begin("An erasure");
    return erase(this.#stores, request, actor).finally(end);
  }

  /** Resolves once both stores are copied. The copies last until the archive is read or destroyed. */
  async backUp(actor: string): Promise<Readable> {
    if (isShared(this.#stores.journal.db)) {
      throw new Refusal(
        "conflict",
        "The state is in PostgreSQL. Back it up with that database's tools, such as pg_dump, and run `nightdesk disarm` after restoring it.",
      );
    }
    const end = this.#begin("A backup");
    try {
      const [{ create }, files] = [await import("tar"), await this.#copy(actor)];
      const archive = new PassThrough();
      const tar = create({ cwd: this.#staging, portable: true, maxReadSize: 2 ** 18 }, files);
      // Node's own gzip works off this thread, which is the guard's.
      const gzip = createGzip({ level: 1 });
      // A failure reaches the client as a stream that breaks off.
      void pipeline(tar, gzip, archive)
        .catch(() => {})
        .finally(end);
      return archive;
    } catch (error) {
      await end();
      throw error;
    }
  }

  /** State first: telemetry then holds all that the state's cursors have read, and the ledger catches up from it. */
  async #copy(actor: string): Promise<string[]> {
    const { journal, telemetry, clock } = this.#stores;
    await mkdir(this.#staging, { recursive: true, mode: 0o700 });
    await sealRulings(journal, clock);
    const stamp = { at: toInstant(clock()), actor };
    const head = await journal.transact(async (db) => {
      await appendNext<DataEvent>(db, DATA, { type: "backup.taken" }, stamp);
      return formatHead(await headOf(db));
    });
    await snapshotState(journal.db, join(this.#staging, PARTS.state));
    await telemetry.backup?.(join(this.#staging, PARTS.telemetry));
    const telemetryFormat = telemetry.backup && FORMAT_VERSION;
    const manifest: Manifest = { format: BACKUP_FORMAT, version: VERSION, takenAt: stamp.at, head, telemetryFormat };
    await writeFile(join(this.#staging, PARTS.manifest), JSON.stringify(manifest));
    return [PARTS.manifest, PARTS.state, ...(telemetry.backup ? [PARTS.telemetry] : [])];
  }

  #begin(task: string): () => Promise<void> {
    if (this.#task) throw new Refusal("busy", `${this.#task} is under way. Try again when it has ended.`);
    this.#task = task;
    return async () => {
      await this.tidy().catch(() => {});
      this.#task = undefined;
    };
  }
}
