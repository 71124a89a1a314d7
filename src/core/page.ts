export interface Page<Item> {
  readonly items: readonly Item[];
  /** Pass it as `cursor` for the next page. Absent on the last. */
  readonly nextCursor?: string;
}

export interface PageRequest {
  readonly limit: number;
  readonly cursor?: number;
}

/** Takes up to `limit + 1` rows: the extra one only shows that there is a next page. */
export function pageOfRows<Row extends { readonly position: number }, Item>(
  rows: readonly Row[],
  limit: number,
  toItem: (row: Row) => Item,
): Page<Item> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit).map(toItem), nextCursor: last && String(last.position) };
}

export function pageOfList<Item>(list: readonly Item[], { limit, cursor = 0 }: PageRequest): Page<Item> {
  const end = cursor + limit;
  return { items: list.slice(cursor, end), nextCursor: end < list.length ? String(end) : undefined };
}
