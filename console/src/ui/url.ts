import { useSearchParams } from "wouter";
import type { SubjectRef } from "../../../src/core/subject.ts";
import { withQuery } from "../api/client.ts";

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

// Names and run ids are any text that telemetry holds, which is safer in a query than in a path.

export function agentHref({ subject, environment, namespace }: SubjectRef): string {
  return withQuery("/agents/agent", { name: subject, environment, namespace });
}

/** `call` is the ledger entry to open. */
export function runHref(id: string, call?: string): string {
  return withQuery("/agents/run", { id, call });
}

export function ownTraceHref(incident: string): string {
  return withQuery("/insights/telemetry", { incident });
}
