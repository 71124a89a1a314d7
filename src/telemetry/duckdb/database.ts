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
import { FORMAT_VERSION, TABLES, type Table } from "./schema.ts";
import { type Cell, TableWriter } from "./table-writer.ts";

export type Row = readonly DuckDBValue[];
export type Parameters = Readonly<Record<string, string | number | readonly number[]>>;
type Setting = "format" | "id" | "bucketMs" | "markedThrough" | "prunedThrough" | "position";

/** One connection, used by one job at a time. */
export class Database {
  /** Stays true when a transaction fails, after which the database must be closed. */
  inTransaction = false;
  readonly #instance: DuckDBInstance;
  readonly #connection: DuckDBConnection;
  readonly #writers = new Map<Table, TableWriter>();
  readonly #statements = new Map<string, DuckDBPreparedStatement>();
  readonly #settings = new Map<Setting, number>();

  private constructor(instance: DuckDBInstance, connection: DuckDBConnection) {
    this.#instance = instance;
    this.#connection = connection;
  }

  /** With no `file` the data stays in memory, and what does not fit goes to `spillDirectory`. */
  static async open(file: DatabaseFile | undefined, spillDirectory: string): Promise<Database> {
    const instance = await duckdb.DuckDBInstance.create(undefined, {
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      memory_limit: "1GB",
      threads: "1",
      temp_directory: spillDirectory,
    });
    const database = new Database(instance, await instance.connect());
    try {
      if (file) await attach(database.#connection, file);
      await database.#prepare(file?.path);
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

  async transaction<Result>(work: () => Promise<Result>): Promise<Result> {
    this.inTransaction = true;
    await this.run("BEGIN");
    const result = await work();
    this.flush();
    await this.run("COMMIT");
    this.inTransaction = false;
    return result;
  }

  /** Rolls back a transaction that is still open. */
  close(): void {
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
