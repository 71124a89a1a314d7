import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { messageOf, Refusal, type RefusalKind, STATUSES } from "../core/errors.ts";
import type { ErrorBody, Page } from "../server/views.ts";
import { savedLogin } from "./login-file.ts";

const DEFAULT_URL = "http://127.0.0.1:4318";
const LARGEST_PAGE = 1000;
/** Longer than any route waits, and than the gap between a stream's ticks. */
const SILENCE_SECONDS = 90;

/** By collection: the command that shows the ids or names that there are. */
const LISTINGS = new Map([
  ["agents", "agents"],
  ["approvals", "approvals --all"],
  ["drills", "drills"],
  ["incidents", "incidents"],
  ["maintenance", "maintenance list"],
  ["reads", "read --help"],
  ["runs", "ledger"],
  ["sessions", "sessions list"],
  ["tokens", "tokens list"],
]);

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap<[string, string]>(([name, value]) =>
    value === undefined ? [] : [[name, `${value}`]],
  );
  return `${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(given)}`;
}

/** The API, as the commands use it. Whatever the server refuses is thrown as a `Refusal` in its own words. */
export class Client {
  readonly url: string;
  readonly #token: string | undefined;

  constructor(url: string, token?: string) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new Refusal("invalid", `"${url}" is not a server's address, such as ${DEFAULT_URL}.`);
    }
    if (token && !/^[!-~]+$/.test(token)) {
      throw new Refusal("unauthenticated", "The token holds a space or an odd character. Check NIGHTDESK_TOKEN.");
    }
    this.url = new URL(url).origin;
    this.#token = token;
  }

  /** By `--url`, else NIGHTDESK_URL, else the last login. */
  static async locate(options: { readonly url?: string }): Promise<string> {
    return new Client(options.url ?? (process.env.NIGHTDESK_URL || (await savedLogin())?.url || DEFAULT_URL)).url;
  }

  /** A saved token goes only to the server that issued it. */
  static async connect(options: { readonly url?: string }): Promise<Client> {
    const login = await savedLogin();
    const url = await Client.locate(options);
    const token = process.env.NIGHTDESK_TOKEN?.trim() || (login?.url === url ? login.token : undefined);
    if (token) return new Client(url, token);
    throw new Refusal(
      "unauthenticated",
      `Not signed in to ${url}. Run \`nightdesk login LINK\` with the link that \`nightdesk serve\` prints, or \`nightdesk login ${url}\` to use the console, or set NIGHTDESK_TOKEN.`,
    );
  }

  get headers(): Record<string, string> {
    return this.#token ? { authorization: `Bearer ${this.#token}` } : {};
  }

  get<Result>(path: string): Promise<Result> {
    return this.#json("GET", path);
  }

  post<Result>(path: string, body: object = {}): Promise<Result> {
    return this.#json("POST", path, body);
  }

  delete<Result>(path: string): Promise<Result> {
    return this.#json("DELETE", path);
  }

  async text(path: string): Promise<string> {
    return this.#read(await this.send("GET", path));
  }

  /** Every page of a list. */
  async all<Item>(path: string): Promise<Item[]> {
    return [...(await this.first<Item>(path, Infinity)).items];
  }

  /** The start of a list, however many pages it takes. */
  async first<Item>(path: string, count: number): Promise<Page<Item>> {
    const items: Item[] = [];
    for (let cursor: string | undefined; ; ) {
      const limit = Math.min(count - items.length, LARGEST_PAGE);
      const page: Page<Item> = await this.get(withQuery(path, { limit, cursor }));
      items.push(...page.items);
      cursor = page.nextCursor;
      if (cursor === undefined || items.length >= count) return { items, nextCursor: cursor };
    }
  }

  /** `path` is below /api/v1. Loading `fetch` would cost more than all the rest of a command. */
  async send(method: string, path: string, body?: object): Promise<IncomingMessage> {
    const { request } = await (this.url.startsWith("https:") ? import("node:https") : import("node:http"));
    const headers = { ...this.headers, ...(body && { "content-type": "application/json" }) };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method, headers, agent: false, timeout: SILENCE_SECONDS * 1000 };
      const sent = request(`${this.url}/api/v1${path}`, options, resolve)
        .on("timeout", () => sent.destroy(new Error(`no answer in ${SILENCE_SECONDS} s`)))
        .on("error", (error) => reject(this.#unreachable(error)));
      sent.end(body && JSON.stringify(body));
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const kind = (Object.keys(STATUSES) as RefusalKind[]).find((one) => STATUSES[one] === status);
    const { error } = await this.#read(response)
      .then((answer): ErrorBody => JSON.parse(answer))
      .catch(() => ({ error: undefined }));
    if (typeof error !== "string") throw this.#stranger(`answered ${status}`);
    const mend = this.#mendFor(status, path);
    // A time in any other refusal is one that was typed, or one to type.
    const message = kind === "conflict" ? (await import("./time-text.ts")).inLocalTime(error) : error;
    throw new Refusal(kind ?? (status >= 500 ? "busy" : "invalid"), message + mend);
  }

  async #json<Result>(method: string, path: string, body?: object): Promise<Result> {
    const answer = await this.#read(await this.send(method, path, body));
    try {
      return JSON.parse(answer);
    } catch {
      throw this.#stranger("did not answer in JSON");
    }
  }

  #mendFor(status: number, path: string): string {
    if (status === 401 && this.#token) return " Run `nightdesk login LINK`, or check NIGHTDESK_TOKEN.";
    const listing = status === 404 && LISTINGS.get(path.split("/")[1] ?? "");
    return listing ? ` See \`nightdesk ${listing}\`.` : "";
  }

  #read(response: IncomingMessage): Promise<string> {
    return text(response).catch((error) => Promise.reject(this.#unreachable(error)));
  }

  #unreachable(error: NodeJS.ErrnoException): Refusal {
    const why = messageOf(error).trim() || error.code;
    return new Refusal("busy", `Cannot reach ${this.url} (${why}). Is \`nightdesk serve\` running there?`);
  }

  #stranger(what: string): Refusal {
    return new Refusal("busy", `${this.url} ${what}. Is it a Nightdesk server? Check --url or NIGHTDESK_URL.`);
  }
}
