import { randomInt } from "node:crypto";
import type {
  DuckDBConnection,
  DuckDBDataChunk,
  DuckDBInstance,
  DuckDBPreparedStatement,
  DuckDBType,
  DuckDBValue,
} from "@duckdb/node-api";
import { Refusal } from "../../core/errors.ts";
import { bindings, duckdb } from "./api.ts";
import { attach, type DatabaseFile } from "./file.ts";
import { RedoLog } from "./redo-log.ts";
import { FORMAT_VERSION, TABLES, type Table } from "./schema.ts";
import { type Block, type Cell, TableWriter } from "./table-writer.ts";

export type Row = readonly DuckDBValue[];
export type Parameters = Readonly<Record<string, string | number | readonly number[]>>;
type Setting = "format" | "id" | "bucketMs" | "markedThrough" | "prunedThrough" | "position" | "epoch";
type Commit = (readonly [Table, Block[]])[];

/** Of rows that wait for DuckDB. This many spans fill a row group, which it compresses and writes once. */
const MAX_WAITING_BYTES = 8.2e6;

/** One connection, used by one job at a time. Every statement outside a commit sees all rows that were committed. */
export class Database {
  /** Stays true when a transaction fails, after which the database must be closed. */
  inTransaction = false;
  readonly #instance: DuckDBInstance;
  readonly #connection: DuckDBConnection;
  readonly #writers = new Map<Table, TableWriter>();
  readonly #statements = new Map<string, DuckDBPreparedStatement>();
  readonly #settings = new Map<Setting, number>();
  #log: RedoLog<Commit> | undefined;
  #maxWaiting = MAX_WAITING_BYTES;
  /** `bytesAppended` when DuckDB last had all the rows. */
  #settledAt = 0;

  private constructor(instance: DuckDBInstance, connection: DuckDBConnection) {
    this.#instance = instance;
    this.#connection = connection;
  }

  /** With no `file` the data stays in memory, and what does not fit goes to `spillDirectory`. */
  static async open(file: DatabaseFile | undefined, spillDirectory: string): Promise<Database> {
    const instance = await duckdb.DuckDBInstance.create(undefined, {
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      memory_limit: file ? "384MB" : "1GB",
      threads: "1",
      temp_directory: spillDirectory,
    });
    const database = new Database(instance, await instance.connect());
    try {
      if (file) await attach(database.#connection, file);
      await database.#prepare(file?.path);
      if (file) await database.#recover(file);
      return database;
    } catch (error) {
      database.close();
      throw error;
    }
  }

  async #prepare(file: string | undefined): Promise<void> {
    await this.run("SET enable_external_access = false");
    if (!file || !(await this.number("SELECT 1 FROM duckdb_tables() WHERE table_name = 'settings'"))) {
      await this.transaction(async () => {
        await this.#connection.run(
          Object.entries(TABLES)
            .map(([name, columns]) => `CREATE TABLE ${name} (${columns})`)
            .join(";"),
        );
        await this.set("format", FORMAT_VERSION);
      });
    }
    for (const [name, value] of await this.rows<[Setting, number]>("FROM settings")) this.#settings.set(name, value);
    if (this.get("format") > FORMAT_VERSION) {
      await this.run("PRAGMA disable_checkpoint_on_shutdown");
      throw new Refusal(
        "conflict",
        `${file} was written by a newer Nightdesk. Upgrade, or choose another data folder.`,
      );
    }
    for (const table of Object.keys(TABLES) as Table[]) {
      this.#writers.set(table, new TableWriter(await this.#connection.createAppender(table)));
    }
    if (this.get("id") === 0) await this.set("id", randomInt(1, 2 ** 48));
  }

  async #recover({ path, maxBytes }: DatabaseFile): Promise<void> {
    this.#maxWaiting = Math.min(MAX_WAITING_BYTES, maxBytes / 50);
    this.#log = new RedoLog(`${path}.redo`, this.#epoch());
    const logged = this.#log.entries().flat();
    if (logged.length === 0) return;
    await this.#endEpoch(() => {
      for (const [table, writer] of this.#writers) {
        writer.flush(logged.flatMap(([name, blocks]) => (name === table ? blocks : [])));
      }
    });
  }

  /** 0 when it was never set. */
  get(name: Setting): number {
    return this.#settings.get(name) ?? 0;
  }

  async set(name: Setting, value: number): Promise<void> {
    const sql = this.#settings.has(name)
      ? "UPDATE settings SET value = $value WHERE name = $name"
      : "INSERT INTO settings VALUES ($name, $value)";
    await this.run(sql, { name, value });
    this.#settings.set(name, value);
  }

  async run(sql: string, parameters?: Parameters): Promise<void> {
    await (await this.#bound(sql, parameters)).run();
  }

  async rows<Result extends Row>(sql: string, parameters?: Parameters): Promise<Result[]> {
    const rows: Result[] = [];
    await this.each<Result>(sql, parameters, (row) => rows.push(row));
    return rows;
  }

  /** The first value of the first row, or 0 when there is none. */
  async number(sql: string, parameters?: Parameters): Promise<number> {
    return Number((await this.rows(sql, parameters))[0]?.[0] ?? 0);
  }

  /** Streams the result. `visit` must not use the database. */
  async each<Result extends Row>(
    sql: string,
    parameters: Parameters | undefined,
    visit: (row: Result) => void,
  ): Promise<void> {
    await this.#eachChunk(sql, parameters, (chunk) => {
      const columns = Array.from({ length: chunk.columnCount }, (_, column) => valuesOf(chunk, column));
      for (let index = 0, count = chunk.rowCount; index < count; index++) {
        const row: DuckDBValue[] = new Array(columns.length);
        for (let column = 0; column < columns.length; column++) row[column] = columns[column]?.[index] as DuckDBValue;
        visit(row as Row as Result);
      }
    });
  }

  /** Like `each`, but many rows at a time, for a result that is all doubles with no nulls. */
  eachColumns(sql: string, parameters: Parameters, visit: (columns: Float64Array[]) => void): Promise<void> {
    return this.#eachChunk(sql, parameters, (chunk) =>
      visit(Array.from({ length: chunk.columnCount }, (_, column) => doublesOf(chunk, column))),
    );
  }

  /** The row is written by `flush`, or when the transaction commits. */
  append(table: Table, row: readonly Cell[]): void {
    const writer = this.writerOf(table);
    for (const cell of row) writer.cell(cell);
    writer.endRow();
  }

  writerOf(table: Table): TableWriter {
    return this.#writers.get(table) as TableWriter;
  }

  get bytesAppended(): number {
    let bytes = 0;
    for (const writer of this.#writers.values()) bytes += writer.bytesAppended;
    return bytes;
  }

  flush(): void {
    for (const writer of this.#writers.values()) writer.flush();
  }

  /** For work that only appends. Its rows are durable afterwards, and its queries may miss the newest rows. */
  async commit<Result>(work: () => Promise<Result>): Promise<Result> {
    this.inTransaction = true;
    const result = await work();
    // So the log stays small, and never holds rows that are too large for DuckDB.
    if (this.bytesAppended - this.#settledAt >= this.#maxWaiting) await this.#endEpoch();
    else if (this.#log) {
      const all: Commit = Array.from(this.#writers, ([table, writer]) => [table, writer.newBlocks()]);
      const changed = all.filter(([, blocks]) => blocks.length > 0);
      if (changed.length > 0) this.#log.append(changed);
    }
    this.inTransaction = false;
    return result;
  }

  /** Leaves all the data in the one file. */
  async checkpoint(): Promise<void> {
    await this.run("CHECKPOINT");
    this.#log?.trim();
  }

  /** Gives DuckDB the rows that `commit` left waiting. */
  async settle(): Promise<void> {
    if (!this.inTransaction && this.bytesAppended > this.#settledAt) await this.#endEpoch();
  }

  async transaction<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.settle();
    return this.#transact(work);
  }

  /** The log's rows and its new epoch commit together, so a crash at any point replays them once or not at all. */
  async #endEpoch(restore?: () => void): Promise<void> {
    await this.#transact(async () => {
      restore?.();
      await this.set("epoch", this.get("epoch") + 1);
    });
    this.#log?.restart(this.#epoch());
  }

  #epoch(): string {
    return `${this.get("id")} ${this.get("epoch")}`;
  }

  async #transact<Result>(work: () => Promise<Result>): Promise<Result> {
    this.inTransaction = true;
    await this.run("BEGIN");
    const result = await work();
    this.flush();
    await this.run("COMMIT");
    this.#settledAt = this.bytesAppended;
    this.inTransaction = false;
    return result;
  }

  /** Rolls back a transaction that is still open. */
  close(): void {
    this.#log?.close();
    for (const writer of this.#writers.values()) writer.close();
    for (const statement of this.#statements.values()) statement.destroySync();
    this.#connection.closeSync();
    this.#instance.closeSync();
  }

  async #eachChunk(
    sql: string,
    parameters: Parameters | undefined,
    visit: (chunk: DuckDBDataChunk) => void,
  ): Promise<void> {
    for await (const chunk of await (await this.#bound(sql, parameters)).stream()) visit(chunk);
  }

  /** Statements are kept, since parsing one costs more than most take to run. So values never go into `sql`. */
  async #bound(sql: string, parameters: Parameters | undefined): Promise<DuckDBPreparedStatement> {
    await this.settle();
    const statement = this.#statements.get(sql) ?? (await this.#connection.prepare(sql));
    this.#statements.set(sql, statement);
    if (parameters) statement.bind(...typed(parameters));
    return statement;
  }
}

function doublesOf({ chunk, rowCount }: DuckDBDataChunk, column: number): Float64Array {
  const { buffer, byteOffset } = bindings.vector_get_data(bindings.data_chunk_get_vector(chunk, column), 8 * rowCount);
  return new Float64Array(buffer, byteOffset, rowCount);
}

function valuesOf(chunk: DuckDBDataChunk, column: number): DuckDBValue[] {
  const vector = chunk.getColumnVector(column);
  const values: DuckDBValue[] = new Array(vector.itemCount);
  // The same loop twice, so that the compiler sees only doubles in the first.
  if (vector instanceof duckdb.DuckDBDoubleVector) {
    for (let row = 0; row < values.length; row++) values[row] = vector.getItem(row);
  } else for (let row = 0; row < values.length; row++) values[row] = vector.getItem(row);
  return values;
}

function typed(parameters: Parameters): [Record<string, DuckDBValue>, Record<string, DuckDBType>] {
  const { DOUBLE, INTEGER, LIST, listValue, VARCHAR } = duckdb;
  const values: Record<string, DuckDBValue> = {};
  const types: Record<string, DuckDBType> = {};
  for (const [name, value] of Object.entries(parameters)) {
    values[name] = typeof value === "object" ? listValue(value) : value;
    types[name] = typeof value === "object" ? LIST(INTEGER) : typeof value === "number" ? DOUBLE : VARCHAR;
  }
  return [values, types];
}
