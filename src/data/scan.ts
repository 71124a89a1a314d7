import { setImmediate } from "node:timers/promises";
import { type SelectQueryBuilder, sql } from "kysely";

/** The guard shares the database and the thread, and waits behind one read at most. */
const ROWS_PER_READ = 200;

/** Every row of a query, in the order of a unique column. */
export async function* scan<Tables, Table extends keyof Tables, Row>(
  query: SelectQueryBuilder<Tables, Table, Row>,
  key: keyof Row & string,
): AsyncGenerator<Row> {
  const ordered = query.orderBy(sql.ref(key)).limit(ROWS_PER_READ);
  for (let page = ordered; ; await setImmediate()) {
    const rows = (await page.execute()) as Row[];
    yield* rows;
    const last = rows[ROWS_PER_READ - 1];
    if (!last) return;
    page = ordered.where(sql.ref(key), ">", last[key]);
  }
}

export async function* inBatches<Item>(items: readonly Item[]): AsyncGenerator<Item[]> {
  for (let at = 0; at < items.length; at += ROWS_PER_READ) {
    yield items.slice(at, at + ROWS_PER_READ);
    await setImmediate();
  }
}
