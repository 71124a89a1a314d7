import { SECOND } from "../../../src/core/time.ts";
import type { ErrorBody, Page } from "../../../src/server/views.ts";
import { savedStore } from "../ui/store.ts";

export const API = "/api/v1";
const TIMEOUT_MS = 30 * SECOND;
const LARGEST_PAGE = "1000";

/** Not a cookie, which a browser would also send to every other port of the host. */
export const token = savedStore("nightdesk.token");

/** The server answered, and said no. */
export class ApiError extends Error {}

interface Call {
  readonly method?: "GET" | "POST" | "DELETE";
  readonly body?: object;
  readonly credential?: string;
  readonly signal?: AbortSignal | null;
}

export async function call(path: string, options: Call = {}): Promise<Response> {
  const { method, body, credential = token.get(), signal = AbortSignal.timeout(TIMEOUT_MS) } = options;
  const headers = new Headers(body && { "content-type": "application/json" });
  if (credential) headers.set("authorization", `Bearer ${credential}`);
  const response = await fetch(API + path, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Error("Nightdesk did not answer. Check that it is running and that you can reach it.");
  });
  if (response.ok) return response;
  if (response.status === 401 && credential === token.get()) token.set("");
  const refusal: Partial<ErrorBody> = await response.json().catch(() => ({}));
  throw new ApiError(refusal.error ?? `Nightdesk answered with status ${response.status}.`);
}

export type Query = Readonly<Record<string, string | undefined>>;

/** Empty values are left out, so one that matters belongs in `path`. */
export function withQuery(path: string, query: Query): string {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return search.size > 0 ? `${path}${path.includes("?") ? "&" : "?"}${search}` : path;
}

export async function get<Result>(path: string, query: Query = {}): Promise<Result> {
  return (await call(withQuery(path, query))).json();
}

/** With no time limit, as an export may be large. */
export async function download(path: string, fileName: string): Promise<void> {
  const href = URL.createObjectURL(await (await call(path, { signal: null })).blob());
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

export async function post<Result>(path: string, body: object): Promise<Result> {
  return (await call(path, { method: "POST", body })).json();
}

export async function getAll<Item>(path: string, query: Query = {}): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page: Page<Item> = await get(path, { ...query, limit: LARGEST_PAGE, cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}

/** A template tag that keeps each value inside its own path segment. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}
