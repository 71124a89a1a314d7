import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { HttpCall } from "../../core/http.ts";
import type { JsonObject } from "../../core/json.ts";
import { SECOND, toMs } from "../../core/time.ts";
import type { VendorApi } from "../../sources/vendor-api.ts";
import type { ActionOutcome } from "../proposal.ts";
import type { Receipt } from "../target.ts";
import type { CloudRunAction } from "./settings.ts";

const TO_LATEST = "TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST";
export const TO_REVISION = "TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION";

const MOST_PAGES = 20;
/** Between looks at a change that is rolling out: about a minute in all. */
const PAUSES_MS = [0, 0.25, 0.75, 1, 2, 2, 4, 5, 5, 10, 10, 10, 10].map((seconds) => seconds * SECOND);

// The API leaves out whatever is zero or empty, and gives some names with their whole path.
const shortName = z.string().transform((name) => name.slice(name.lastIndexOf("/") + 1));
const count = z.int().default(0);
const condition = z.object({
  type: z.string().optional(),
  state: z.string().optional(),
  message: z.string().optional(),
});

const route = z.object({
  type: z.string().default(TO_LATEST),
  revision: shortName.optional(),
  percent: count,
  tag: z.string().optional(),
});

const serviceSchema = z.object({
  uid: z.string(),
  etag: z.string(),
  generation: z.string(),
  observedGeneration: z.string().optional(),
  reconciling: z.boolean().default(false),
  terminalCondition: condition.prefault({}),
  latestReadyRevision: shortName.prefault(""),
  traffic: z
    .array(route)
    .default([])
    .transform((routes) => (routes.length > 0 ? routes : [route.parse({ percent: 100 })])),
  scaling: z
    .object({
      scalingMode: z.string().default("AUTOMATIC"),
      minInstanceCount: count,
      maxInstanceCount: count,
      manualInstanceCount: count,
    })
    .prefault({}),
  template: z.object({ scaling: z.object({ maxInstanceCount: count }).prefault({}) }).prefault({}),
});

const revisionSchema = z
  .object({
    name: shortName,
    createTime: z.string(),
    conditions: z.array(condition).default([]),
    containers: z.array(z.object({ image: z.string() })).default([]),
  })
  .transform(({ name, createTime, conditions, containers }) => ({
    name,
    createdAt: createTime,
    ready: conditions.some(({ type, state }) => type === "Ready" && state === "CONDITION_SUCCEEDED"),
    images: containers.map(({ image }) => image),
  }));

const page = z.object({ revisions: z.array(revisionSchema).default([]), nextPageToken: z.string().default("") });

export type Service = z.output<typeof serviceSchema>;
export type Route = z.output<typeof route>;
export type Revision = z.output<typeof revisionSchema>;

/** A change to some fields of a service. */
export interface Update {
  readonly mask: string;
  readonly fields: JsonObject;
}

/** One Cloud Run service, through the Admin API's second version. */
export class ServiceHandle {
  readonly name: string;
  readonly #url: string;
  readonly #timeout: number;
  readonly #api: VendorApi;
  readonly #credential: () => Promise<Record<string, string>>;

  constructor(where: CloudRunAction, name: string, api: VendorApi, credential: () => Promise<Record<string, string>>) {
    this.name = name;
    this.#url = `${where.url.replace(/\/+$/, "")}/v2/projects/${where.project}/locations/${where.region}/services/${name}`;
    this.#timeout = where.timeout;
    this.#api = api;
    this.#credential = credential;
  }

  read(): Promise<Service> {
    return this.#api.ask(() => this.#call("GET", ""), serviceSchema);
  }

  /** Newest first. */
  async revisions(): Promise<Revision[]> {
    const all: Revision[] = [];
    for (let [pages, pageToken] = [0, ""]; pages < MOST_PAGES; pages++) {
      const search = new URLSearchParams({ pageSize: "500", pageToken });
      const { revisions, nextPageToken } = await this.#api.ask(() => this.#call("GET", `/revisions?${search}`), page);
      all.push(...revisions);
      pageToken = nextPageToken;
      if (!pageToken) return all.sort((a, b) => toMs(b.createdAt) - toMs(a.createdAt));
    }
    throw new Error(`its revisions did not end after ${MOST_PAGES} pages`);
  }

  preview({ mask, fields }: Update): string {
    return `PATCH ${this.#url}?updateMask=${mask}\n${JSON.stringify(fields)}`;
  }

  async update({ mask, fields }: Update, { etag }: Service, dryRun = false): Promise<Receipt> {
    const query = `?updateMask=${mask}${dryRun ? "&validateOnly=true" : ""}`;
    return this.#api.send(await this.#call("PATCH", query, { ...fields, etag }));
  }

  /** An update is accepted first, and takes effect or fails later. */
  async confirm(): Promise<ActionOutcome> {
    for (const pause of PAUSES_MS) {
      await sleep(pause);
      const service = await this.read();
      if (hasFailed(service)) {
        return { kind: "failed", detail: `Cloud Run could not apply it: ${service.terminalCondition.message}` };
      }
      if (!service.reconciling) return { kind: "done", detail: "Cloud Run has applied the change." };
    }
    return { kind: "done", detail: "Cloud Run accepted the change, and is still applying it." };
  }

  async #call(method: string, rest: string, body?: JsonObject): Promise<HttpCall> {
    return { method, url: this.#url + rest, headers: await this.#credential(), body, timeout: this.#timeout };
  }
}

/** After an update that fails, `observedGeneration` stays with the last one that served. */
export function hasFailed({ reconciling, terminalCondition, generation, observedGeneration }: Service): boolean {
  return !reconciling && terminalCondition.state === "CONDITION_FAILED" && observedGeneration !== generation;
}

export const REPLACED = "it is no longer the same service";
