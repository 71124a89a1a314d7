import { EventSource } from "eventsource";
import { SECOND } from "../../../src/core/time.ts";
import { createStore } from "../ui/store.ts";
import { refreshJournal, refreshTelemetry } from "./cache.ts";
import { API, token } from "./client.ts";

/** The server ticks at least every 10 s, so a longer silence is a dead connection. */
const SILENCE_MS = 25 * SECOND;
const RETRY_MS = 2 * SECOND;

export const connection = createStore<"connecting" | "live" | "lost">("connecting");

/** Keeps the cache fresh until the returned function is called. Each connection refetches all, so nothing is missed. */
export function followStream(): () => void {
  let source: EventSource | undefined;
  let timer: number | undefined;

  function disconnect(): void {
    source?.close();
    window.clearTimeout(timer);
  }

  function expectMore(): void {
    window.clearTimeout(timer);
    timer = window.setTimeout(retry, SILENCE_MS);
  }

  function heard(...refreshes: (() => Promise<void>)[]): void {
    connection.set("live");
    expectMore();
    for (const refresh of refreshes) void refresh();
  }

  function retry(): void {
    disconnect();
    connection.set("lost");
    timer = window.setTimeout(connect, RETRY_MS);
  }

  function connect(): void {
    disconnect();
    // A browser allows six connections to a host, which tabs left in the background would use up.
    if (document.hidden) {
      connection.set("connecting");
      return;
    }
    expectMore();
    source = new EventSource(`${API}/stream`, {
      fetch: (url, init) =>
        fetch(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${token.get()}` } }),
    });
    source.addEventListener("open", () => heard(refreshJournal, refreshTelemetry));
    source.addEventListener("message", () => heard(refreshJournal));
    source.addEventListener("tick", () => heard(refreshTelemetry));
    source.addEventListener("error", ({ code }) => (code === 401 ? token.set("") : retry()));
  }

  connect();
  document.addEventListener("visibilitychange", connect);
  return () => {
    document.removeEventListener("visibilitychange", connect);
    disconnect();
  };
}
