import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { ConnectionState } from "../../connections/connection.ts";
import { type Clock, SECOND, type Window } from "../../core/time.ts";
import type { Labels } from "../naming.ts";
import { VendorApi } from "../vendor-api.ts";
import type { PrometheusSettings } from "./settings.ts";

/** Times are epoch milliseconds. A value that is not a finite number is left out. */
export interface Row {
  readonly labels: Labels;
  readonly points: readonly (readonly [time: number, value: number])[];
}

export interface Table {
  readonly rows: readonly Row[];
  /** With any, some of the answer is missing. */
  readonly warnings: readonly string[];
}

/** Prometheus refuses a range of over 11,000 points. */
const POINTS_AT_ONCE = 10_000;
const MOST_SERIES = 5000;
/** These remark on the expression, and leave nothing out. */
const REMARK = /^PromQL (info|warning):/;

const success = z.object({ status: z.literal("success"), warnings: z.array(z.string()).default([]) });
const matrix = success.extend({
  data: z.object({
    result: z.array(
      z.object({
        metric: z.record(z.string(), z.string()),
        // Checking each of a million points would cost more than fetching them.
        values: z.custom<[number, string][]>(Array.isArray).default([]),
      }),
    ),
  }),
});
const names = success.extend({ data: z.array(z.string()).nullish() });
const refusal = z.object({ error: z.string() });

function explain(status: number, body: unknown): string | undefined {
  if (status === 401 || status === 403) return "the credential in prometheus.headers is missing, wrong or expired";
  if (status === 404) return "prometheus.url must be the address that /api/v1/query is below";
  return refusal.safeParse(body).data?.error;
}

export class PrometheusClient {
  readonly #settings: PrometheusSettings;
  readonly #api: VendorApi;
  /** The reads of one investigation or verification ask the same questions again and again. */
  readonly #recent = new LRUCache<string, Promise<unknown>>({ max: 200, ttl: SECOND, ttlAutopurge: true });

  constructor(settings: PrometheusSettings, clock: Clock) {
    this.#settings = settings;
    this.#api = new VendorApi(clock, explain);
  }

  state(): ConnectionState {
    return this.#api.state();
  }

  /** Evaluates at `first`, at each step after it, and up to `last`. */
  async range(query: string, first: number, last: number, stepMs: number): Promise<Table> {
    const rows: Row[] = [];
    const warnings = new Set<string>();
    for (let start = first; start <= last; start += POINTS_AT_ONCE * stepMs) {
      const end = Math.min(last, start + (POINTS_AT_ONCE - 1) * stepMs);
      const asked = { query, start: start / SECOND, end: end / SECOND, step: stepMs / SECOND, limit: MOST_SERIES + 1 };
      const answer = await this.#get("query_range", asked, matrix);
      for (const warning of answer.warnings) if (!REMARK.test(warning)) warnings.add(warning);
      if (answer.data.result.length > MOST_SERIES) warnings.add(`only ${MOST_SERIES} series of a query are read`);
      for (const { metric, values } of answer.data.result.slice(0, MOST_SERIES)) {
        const points = values.map(([seconds, text]) => [Math.round(seconds * SECOND), Number(text)] as const);
        rows.push({ labels: metric, points: points.filter(([, value]) => Number.isFinite(value)) });
      }
    }
    return { rows, warnings: [...warnings] };
  }

  /** The names of the metrics that a selector matches, in or near a window. */
  async names(selector: string, { from, to }: Window): Promise<string[]> {
    const asked = { "match[]": selector, start: from / SECOND, end: to / SECOND };
    return (await this.#get("label/__name__/values", asked, names)).data ?? [];
  }

  #get<Answer>(path: string, asked: Record<string, string | number>, answer: z.ZodType<Answer>): Promise<Answer> {
    const { headers, timeout } = this.#settings;
    const url = new URL(this.#settings.url);
    url.pathname = `${url.pathname.replace(/\/+$/, "")}/api/v1/${path}`;
    for (const [name, value] of Object.entries(asked)) url.searchParams.set(name, String(value));
    url.searchParams.set("timeout", String(timeout / SECOND));
    const known = this.#recent.get(url.href) as Promise<Answer> | undefined;
    if (known) return known;
    const pending = this.#api.ask(() => ({ method: "GET", url: url.href, headers, timeout }), answer);
    this.#recent.set(url.href, pending);
    pending.catch(() => this.#recent.delete(url.href));
    return pending;
  }
}
