import type { UseQueryResult } from "@tanstack/react-query";
import { LoaderCircle, type LucideIcon, TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useId } from "react";
import type { Tone } from "../../../src/reports/display/labels.ts";
import { inLocalTime } from "./time.tsx";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Nightdesk`;
  }, [title]);
}

export function PageHeader({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  useTitle(title);
  return (
    <header className="spread">
      <h1>{title}</h1>
      {children}
    </header>
  );
}

interface CardProps {
  readonly title: string;
  readonly icon?: LucideIcon;
  /** Tints the card, for the one that matters most on its page. */
  readonly tone?: Tone;
  readonly aside?: ReactNode;
  readonly children: ReactNode;
}

export function Card({ title, icon: Icon, tone, aside, children }: CardProps): ReactNode {
  const id = useId();
  return (
    <section className="card" data-tone={tone} aria-labelledby={id}>
      <header className="spread">
        <h2 id={id} className="card-title">
          {Icon && <Icon />}
          {title}
        </h2>
        {aside && <div className="row small muted">{aside}</div>}
      </header>
      <div className="card-body stack">{children}</div>
    </section>
  );
}

export function Fact({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

interface FoldedProps<Item> {
  readonly items: readonly Item[];
  readonly first: number;
  show(items: readonly Item[]): ReactNode;
}

/** Shows the first few, and the rest on request. */
export function Folded<Item>({ items, first, show }: FoldedProps<Item>): ReactNode {
  return (
    <div>
      {show(items.slice(0, first))}
      {items.length > first && (
        <details>
          <summary>{items.length - first} more</summary>
          {show(items.slice(first))}
        </details>
      )}
    </div>
  );
}

interface EmptyProps {
  readonly icon: LucideIcon;
  readonly title: string;
  readonly children: ReactNode;
}

export function Empty({ icon: Icon, title, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      <p className="muted">{children}</p>
    </div>
  );
}

interface NoticeProps {
  readonly tone: Tone;
  readonly icon?: LucideIcon;
  readonly children: ReactNode;
}

export function Notice({ tone, icon: Icon = TriangleAlert, children }: NoticeProps): ReactNode {
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error }: { error: Error | null }): ReactNode {
  return error && <Notice tone="bad">{inLocalTime(error.message)}</Notice>;
}

export function Working({ children }: { children: ReactNode }): ReactNode {
  return (
    <p className="working muted" role="status">
      <LoaderCircle className="spin" />
      <span>{children}</span>
    </p>
  );
}

interface LoadedProps<Data> {
  readonly query: Pick<UseQueryResult<Data>, "data" | "error">;
  readonly children: (data: Data) => ReactNode;
}

/** Shows a query's data, or that it is on its way, or why it failed. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failure error={query.error} /> : <Working>Loading…</Working>;
}

interface TableProps {
  readonly columns: readonly string[];
  readonly className?: string;
  readonly children: ReactNode;
}

export function Table({ columns, className, children }: TableProps): ReactNode {
  return (
    <table className={className}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column}>{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}
