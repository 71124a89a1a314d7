import type {
  DuckDBAppender,
  DuckDBConnection,
  DuckDBDataChunk,
  DuckDBInstance,
  DuckDBPreparedStatement,
  DuckDBType,
  DuckDBValue,
} from "@duckdb/node-api";
import { Refusal } from "../../core/errors.ts";
import { entryOf } from "../../core/maps.ts";
import { duckdb } from "./api.ts";
import { attach, type DatabaseFile } from "./file.ts";
import { FORMAT_VERSION, TABLES, type Table } from "./schema.ts";

const CHUNK_ROWS = 2048;

export type Row = readonly DuckDBValue[];
export type Parameters = Readonly<Record<string, string | number | readonly number[]>>;
type Setting = "format" | "id" | "bucketMs" | "markedThrough" | "prunedThrough" | "position";

interface Writer {
  readonly appender: DuckDBAppender;
  readonly chunk: DuckDBDataChunk;
}

/** One connection, used by one job at a time. */
export class Database {
  /** Stays true when a transaction fails, after which the database must be closed. */
  inTransaction = false;
  /** A generous estimate, before compression. */
  bytesAppended = 0;
  readonly #instance: DuckDBInstance;
  readonly #connection: DuckDBConnection;
  readonly #writers = new Map<Table, Writer>();
  readonly #statements = new Map<string, DuckDBPreparedStatement>();
  readonly #waiting = new Map<Table, Row[]>();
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
      const appender = await this.#connection.createAppender(table);
      const types = Array.from({ length: appender.columnCount }, (_, index) => appender.columnType(index));
      this.#writers.set(table, { appender, chunk: duckdb.DuckDBDataChunk.create(types) });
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
    for await (const chunk of await (await this.#bound(sql, parameters)).stream()) {
      const vectors = Array.from({ length: chunk.columnCount }, (_, column) => chunk.getColumnVector(column));
      for (let index = 0, count = chunk.rowCount; index < count; index++) {
        visit(vectors.map((vector) => vector.getItem(index)) as Row as Result);
      }
    }
  }

  /** The row is written by `flush`, or when the transaction commits. */
  append(table: Table, row: Row): void {
    entryOf(this.#waiting, table, () => []).push(row);
    for (const value of row) this.bytesAppended += typeof value === "string" ? value.length + 4 : 6;
  }

  flush(): void {
    for (const [table, { appender, chunk }] of this.#writers) {
      const rows = this.#waiting.get(table);
      if (!rows) continue;
      for (let start = 0; start < rows.length; start += CHUNK_ROWS) {
        chunk.reset();
        chunk.setRows(rows.slice(start, start + CHUNK_ROWS));
        appender.appendDataChunk(chunk);
      }
      appender.flushSync();
    }
    this.#waiting.clear();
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
    for (const { appender } of this.#writers.values()) {
      appender.clear();
      appender.closeSync();
    }
    for (const statement of this.#statements.values()) statement.destroySync();
    this.#connection.closeSync();
    this.#instance.closeSync();
  }

  /** Statements are kept, since parsing one costs more than most take to run. So values never go into `sql`. */
  async #bound(sql: string, parameters: Parameters | undefined): Promise<DuckDBPreparedStatement> {
    const statement = this.#statements.get(sql) ?? (await this.#connection.prepare(sql));
    this.#statements.set(sql, statement);
    if (parameters) statement.bind(...typed(parameters));
    return statement;
  }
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
