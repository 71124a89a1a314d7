import type { SqliteDatabase, SqliteStatement } from "kysely";
import Database from "libsql";
import { LRUCache } from "lru-cache";
import { messageOf, Refusal } from "../core/errors.ts";

/** As a statement's only parameter, it has the statement run once for each list of parameters. */
export class Repeated {
  readonly parameters: readonly (readonly unknown[])[];

  constructor(parameters: readonly (readonly unknown[])[]) {
    this.parameters = parameters;
  }
}

/** A pragma may take effect as it is prepared, so it is not among them. */
const REUSABLE = /^(select|insert|update|delete|begin|commit)\b/;
const KEPT_CHARACTERS = 200_000;

/** A disk that is full or failing is no fault of the request, which may work later. */
function onDisk<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!/^SQLITE_(FULL|IOERR)/.test((error as { code?: string }).code ?? "")) throw error;
    throw new Refusal("busy", `The data folder cannot be written: ${messageOf(error)}. Check its free space.`);
  }
}

function statementOf(sqlite: Database.Database, sql: string): SqliteStatement {
  const statement = sqlite.prepare(sql);
  return {
    reader: statement.reader,
    all: (parameters) => onDisk(() => statement.all(parameters)),
    iterate: (parameters) => statement.iterate(parameters),
    run(parameters) {
      // SQLite rolls back by itself when the disk fails, and the error of doing so again would hide that cause.
      if (sql === "rollback" && !sqlite.inTransaction) return { changes: 0, lastInsertRowid: 0 };
      const [first] = parameters;
      if (!(first instanceof Repeated)) return onDisk(() => statement.run(parameters));
      for (const each of first.parameters) onDisk(() => statement.run(each));
      return { changes: first.parameters.length, lastInsertRowid: 0 };
    },
  };
}

/** SQLite for Kysely, which would prepare each statement anew. */
export function openSqlite(file: string): SqliteDatabase & Pick<Database.Database, "exec"> {
  const sqlite = new Database(file);
  const statements = new LRUCache<string, SqliteStatement>({
    maxSize: KEPT_CHARACTERS,
    sizeCalculation: (_, sql) => sql.length,
    memoMethod: (sql) => statementOf(sqlite, sql),
  });
  return {
    get inTransaction() {
      return sqlite.inTransaction;
    },
    exec: (sql) => sqlite.exec(sql),
    prepare: (sql) => (REUSABLE.test(sql) ? statements.memo(sql) : statementOf(sqlite, sql)),
    close() {
      statements.clear();
      sqlite.close();
    },
  };
}
