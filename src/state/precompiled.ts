import { type Compilable, type CompiledQuery, type Expression, type SqlBool, sql } from "kysely";
import { chunks } from "../core/lists.ts";
import { isShared, type StateDatabase } from "./database.ts";
import { Repeated } from "./sqlite.ts";

/** For the guard's path, where building a query with Kysely costs more than running it. */

class Blank {
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }
}

const BLANKS = new Proxy({}, { get: (_, name: string) => new Blank(name) });
const ROWS_PER_STATEMENT = 500;

function compilerOf<Values, Row>(build: (db: StateDatabase, blanks: Values) => Compilable<Row>) {
  const compiled = new WeakMap<object, CompiledQuery<Row>>();
  return (db: StateDatabase): CompiledQuery<Row> => {
    const { adapter } = db.getExecutor();
    const query = compiled.get(adapter) ?? build(db, BLANKS as Values).compile();
    compiled.set(adapter, query);
    return query;
  };
}

function filled({ parameters }: CompiledQuery, values: object): unknown[] {
  return parameters.map((one) => (one instanceof Blank ? (values as Record<string, unknown>)[one.name] : one));
}

/** `build` runs once, on stand-ins for the values, so it may place them but not look at them. */
export function precompiled<Values extends object, Row>(
  build: (db: StateDatabase, blanks: Values) => Compilable<Row>,
): (db: StateDatabase, values: Values) => Promise<Row[]> {
  const compile = compilerOf(build);
  return async (db, values) => {
    const query = compile(db);
    return (await db.executeQuery<Row>({ ...query, parameters: filled(query, values) })).rows;
  };
}

/** SQLite is quickest with one statement for each row, and PostgreSQL with one for many. */
export function precompiledInsert<Row extends object>(
  build: (db: StateDatabase, rows: readonly Row[]) => Compilable,
): (db: StateDatabase, rows: readonly Row[]) => Promise<void> {
  const compilerFor = (columns: readonly string[]): ((db: StateDatabase) => CompiledQuery) =>
    compilerOf((db) => build(db, [Object.fromEntries(columns.map((name) => [name, new Blank(name)])) as Row]));
  let compile: ((db: StateDatabase) => CompiledQuery) | undefined;
  return async (db, rows) => {
    if (!rows[0]) return;
    if (isShared(db)) {
      for (const chunk of chunks(rows, ROWS_PER_STATEMENT)) await db.executeQuery(build(db, chunk));
      return;
    }
    compile ??= compilerFor(Object.keys(rows[0]));
    const query = compile(db);
    await db.executeQuery({ ...query, parameters: [new Repeated(rows.map((row) => filled(query, row)))] });
  };
}

/** `list` is a JSON array of ASCII text, so that a list of any length is one parameter. */
export function isAmong(db: StateDatabase, column: string, list: string): Expression<SqlBool> {
  return isShared(db)
    ? sql`${sql.ref(column)} = any(array(select json_array_elements_text(${list}::json)))`
    : sql`${sql.ref(column)} in (select value from json_each(${list}))`;
}
