import { QueryClient } from "@tanstack/react-query";
import { ApiError, token } from "./client.ts";

/** The first part of a query's key says what makes it stale: a journal event, new telemetry, or nothing. */
export const JOURNAL = "journal";
export const TELEMETRY = "telemetry";
export const FIXED = "fixed";

export const cache = new QueryClient({
  defaultOptions: {
    // A browser that is offline can still reach loopback, and a decision must never be queued for later.
    queries: { networkMode: "always", retry: (failures, error) => !(error instanceof ApiError) && failures < 2 },
    mutations: { networkMode: "always" },
  },
});

token.subscribe(() => cache.clear());

let refreshing: Promise<void> | undefined;
let outdated = false;

/** Refetches all that derives from the journal. A burst of calls costs two rounds, and the last sees every event. */
export function refreshJournal(): Promise<void> {
  outdated = true;
  refreshing ??= (async () => {
    while (outdated) {
      outdated = false;
      await cache.cancelQueries({ queryKey: [JOURNAL] });
      await cache.invalidateQueries({ queryKey: [JOURNAL] });
    }
    refreshing = undefined;
  })();
  return refreshing;
}

export function refreshTelemetry(): Promise<void> {
  return cache.invalidateQueries({ queryKey: [TELEMETRY] }, { cancelRefetch: false });
}
