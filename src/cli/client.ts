import { messageOf, Refusal } from "../core/errors.ts";
import type { ErrorBody, Page } from "../server/views.ts";
import { savedLogin } from "./login-file.ts";

const DEFAULT_URL = "http://127.0.0.1:4318";

/** The API, as the commands use it. Whatever the server refuses is thrown as a `Refusal` in its own words. */
export class Client {
  readonly url: string;
  readonly #token: string | undefined;

  constructor(url: string, token?: string) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new Refusal("invalid", `"${url}" is not a server's address, such as ${DEFAULT_URL}.`);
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
      `Not signed in to ${url}. Run \`nightdesk login LINK\`, or set NIGHTDESK_TOKEN.`,
    );
  }

  get headers(): Record<string, string> {
    return this.#token ? { authorization: `Bearer ${this.#token}` } : {};
  }

  async get<Result>(path: string): Promise<Result> {
    return (await this.send("GET", path)).json() as Promise<Result>;
  }

  async post<Result>(path: string, body: object = {}): Promise<Result> {
    return (await this.send("POST", path, body)).json() as Promise<Result>;
  }

  async text(path: string): Promise<string> {
    return (await this.send("GET", path)).text();
  }

  /** Every page of a list. */
  async all<Item>(path: string): Promise<Item[]> {
    const items: Item[] = [];
    for (let cursor: string | undefined = ""; cursor !== undefined; ) {
      const query = `${path.includes("?") ? "&" : "?"}limit=1000${cursor && `&cursor=${cursor}`}`;
      const page: Page<Item> = await this.get(path + query);
      items.push(...page.items);
      cursor = page.nextCursor;
    }
    return items;
  }

  /** `path` is below /api/v1. */
  async send(method: string, path: string, body?: object): Promise<Response> {
    const headers = {
      ...this.headers,
      ...(body && { "content-type": "application/json" }),
    };
    const request = { method, headers, body: body && JSON.stringify(body), redirect: "error" } as const;
    const response = await fetch(`${this.url}/api/v1${path}`, request).catch((error) => {
      throw new Refusal(
        "busy",
        `Cannot reach ${this.url} (${messageOf(error)}). Is \`nightdesk serve\` running there?`,
      );
    });
    if (response.ok) return response;
    const refusal = (await response.json().catch(() => undefined)) as ErrorBody | undefined;
    throw new Refusal(
      "invalid",
      refusal?.error ?? `${this.url} answered ${response.status}. Is it a Nightdesk server?`,
    );
  }
}
