import type { ReactNode } from "react";
import type { Page } from "../../../src/server/views.ts";
import type { Pages } from "../api/queries.ts";
import { Button } from "./controls.tsx";
import { Failure, Loaded } from "./layout.tsx";

export interface Column<Item> {
  readonly name: string;
  /** Where the table is narrow, a "title" heads its row, a "wide" cell has a line of its own, and a "figure" is labelled. */
  readonly kind?: "title" | "wide" | "figure" | "control";
  cell(item: Item): ReactNode;
}

interface RecordsProps<Item> {
  readonly items: readonly Item[];
  readonly columns: readonly Column<Item>[];
  keyOf(item: Item): string;
}

/** A table whose rows wrap where there is no room for its columns. */
export function Records<Item>({ items, columns, keyOf }: RecordsProps<Item>): ReactNode {
  return (
    <div className="records">
      <table>
        <thead>
          <tr>
            {columns.map(({ name, kind }) => (
              <th key={name} data-kind={kind}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {columns.map(({ name, kind, cell }) => (
                <td key={name} data-kind={kind} data-name={name}>
                  {cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface PagedProps<Item> {
  readonly list: Pages<Page<Item>>;
  /** For the button that loads the next page. */
  readonly more: string;
  readonly children: (items: Item[]) => ReactNode;
}

export function Paged<Item>({ list, more, children }: PagedProps<Item>): ReactNode {
  return (
    <Loaded query={list}>
      {({ pages }) => (
        <>
          {children(pages.flatMap(({ items }) => items))}
          <Failure error={list.isFetchNextPageError ? list.error : null} />
          {list.hasNextPage && <Button onClick={() => list.isFetchingNextPage || list.fetchNextPage()}>{more}</Button>}
        </>
      )}
    </Loaded>
  );
}

/** One of a `dl.stats`. The children qualify the figure. */
export function Stat({ name, value, children }: { name: string; value: string; children?: ReactNode }): ReactNode {
  return (
    <div>
      <dt className="small muted">{name}</dt>
      <dd className="stat">{value}</dd>
      {children && <dd className="small muted">{children}</dd>}
    </div>
  );
}
