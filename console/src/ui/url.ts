import { useSearchParams } from "wouter";

/** One piece of a page's state, kept in the query string so that a link carries it. Empty means unset. */
export function useUrlState(name: string): [string, (value: string) => void] {
  const [params, setParams] = useSearchParams();
  function set(value: string): void {
    const next = new URLSearchParams(window.location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  }
  return [params.get(name) ?? "", set];
}

export function incidentHref(id: string): string {
  return `/incidents/${encodeURIComponent(id)}`;
}
