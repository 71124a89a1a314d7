import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { type RequestOptions, request } from "node:https";
import { text } from "node:stream/consumers";
import type { KubeConfig } from "@kubernetes/client-node";
import { z } from "zod";
import type { Receipt } from "../../actions/target.ts";
import { messageOf } from "../../core/errors.ts";
import type { HttpCall, HttpReply } from "../../core/http.ts";
import type { Json } from "../../core/json.ts";
import { type Clock, SECOND } from "../../core/time.ts";
import { VendorApi } from "../vendor-api.ts";
import type { ClusterSettings } from "./settings.ts";

const PAGE = 500;
const MOST_PAGES = 20;

const status = z.object({ message: z.string() });
const REMEDIES: Readonly<Record<number, string>> = {
  401: ". The credential is wrong or has expired",
  403: ". Add that verb to Nightdesk's Role",
};

function explain(code: number, body: unknown): string | undefined {
  const message = status.safeParse(body).data?.message;
  return message && message + (REMEDIES[code] ?? "");
}

/**
 * One cluster's API. The official client supplies the address and credentials, but not the calls: its models drop the
 * fields that they do not know, and a rollback has to write a newer cluster's template back whole.
 */
export class Cluster {
  readonly settings: ClusterSettings;
  readonly api: VendorApi;
  #config: Promise<KubeConfig> | undefined;

  constructor(settings: ClusterSettings, clock: Clock) {
    this.settings = settings;
    this.api = new VendorApi(clock, explain, (call) => this.#send(call));
  }

  /** With a body it is a POST, for the questions that are asked that way. */
  ask<Result>(path: string, answer: z.ZodType<Result>, body?: Json): Promise<Result> {
    return this.api.ask(() => this.#call(body ? "POST" : "GET", path, "application/json", body), answer);
  }

  /** Throws rather than give part of a list. */
  async list<Item>(path: string, item: z.ZodType<Item>, query: Record<string, string> = {}): Promise<Item[]> {
    const page = z.object({ items: z.array(item), metadata: z.object({ continue: z.string().default("") }) });
    const all: Item[] = [];
    for (let [count, next] = [0, ""]; count < MOST_PAGES; count++) {
      const search = new URLSearchParams({ ...query, limit: `${PAGE}`, continue: next });
      const { items, metadata } = await this.ask(`${path}?${search}`, page);
      all.push(...items);
      next = metadata.continue;
      if (!next) return all;
    }
    throw new Error(`${path} lists more than ${PAGE * MOST_PAGES} objects`);
  }

  /** Sent once. A list is a JSON Patch, and anything else a merge patch. */
  async patch(path: string, body: Json): Promise<Receipt> {
    const type = `application/${Array.isArray(body) ? "json" : "merge"}-patch+json`;
    return this.api.send(await this.#call("PATCH", `${path}?fieldManager=nightdesk`, type, body));
  }

  async #call(method: string, path: string, type: string, body?: Json): Promise<HttpCall> {
    this.#config ??= loadConfig(this.settings);
    const config = await this.#config.catch((error) => {
      this.#config = undefined;
      throw new Error(`there are no usable credentials: ${messageOf(error)}`);
    });
    const url = config.getCurrentCluster()?.server.replace(/\/+$/, "") + path;
    return { method, url, headers: { "content-type": type }, body, timeout: this.settings.timeout };
  }

  async #send({ method, url, headers, body, timeout }: HttpCall): Promise<HttpReply> {
    const signal = AbortSignal.timeout(timeout);
    const options: RequestOptions = { method, headers: { ...headers, "user-agent": "nightdesk" }, signal };
    this.#config ??= loadConfig(this.settings);
    // An exec plugin can wait for ever on a login.
    await Promise.race([(await this.#config).applyToHTTPSOptions(options), once(signal, "abort")]);
    signal.throwIfAborted();
    try {
      const sent = request(url, options).end(body === undefined ? undefined : JSON.stringify(body));
      const [response] = (await once(sent, "response")) as [IncomingMessage];
      const code = response.statusCode ?? 0;
      // The file may hold a newer credential by now.
      if (code === 401) this.#config = undefined;
      const retryAfterMs = Number(response.headers["retry-after"]) * SECOND || undefined;
      return { status: code, ok: code < 300, text: await text(response), truncated: false, retryAfterMs };
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    }
  }
}

async function loadConfig({ context, kubeconfig }: ClusterSettings): Promise<KubeConfig> {
  if (!context && !process.env.KUBERNETES_SERVICE_HOST) throw new Error("this is not a pod, so set `context`");
  const config = new (await import("@kubernetes/client-node")).KubeConfig();
  if (!context) config.loadFromCluster();
  else if (kubeconfig) config.loadFromFile(kubeconfig);
  else config.loadFromDefault();
  if (context) config.setCurrentContext(context);
  if (!config.getCurrentCluster()) throw new Error(`the kubeconfig has no context "${context}"`);
  return config;
}
