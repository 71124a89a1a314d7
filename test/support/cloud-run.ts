import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { z } from "zod";
import type { serviceAccount } from "./google.ts";
import { listen } from "./loopback.ts";

export const LATEST = "TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST";
export const REVISION = "TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION";
const SERVICE = "projects/shop-prod/locations/europe-west1/services/orders";

const count = z.int().min(0).optional();
const patchSchema = z.strictObject({
  etag: z.string().optional(),
  traffic: z
    .array(
      z.strictObject({
        type: z.enum([LATEST, REVISION]),
        revision: z.string().optional(),
        percent: count,
        tag: z.string().optional(),
      }),
    )
    .optional(),
  scaling: z.strictObject({ minInstanceCount: count, maxInstanceCount: count, manualInstanceCount: count }).optional(),
});

type Traffic = NonNullable<z.output<typeof patchSchema>["traffic"]>;

/** A stand-in for Cloud Run's Admin API, with one service. It refuses what the API's reference says is invalid. */
export async function startCloudRun(account: ReturnType<typeof serviceAccount>) {
  let generation = 1;
  let observed = 1;
  let looksUntilSettled = 0;
  const run = {
    revisions: [] as { name: string; ready: boolean }[],
    traffic: [{ type: LATEST, percent: 100 }] as Traffic,
    scaling: {} as Record<string, number | string>,
    revisionMax: 100,
    denied: "",
    /** Accepted updates then fail, with this message. */
    failure: "",
    next: {} as { cut?: "before" | "after"; meanwhile?: () => unknown },
    writes: [] as { url: string; body: z.output<typeof patchSchema> }[],
    /** A change by someone else. */
    change(fields: object = {}) {
      Object.assign(run, fields);
      observed = ++generation;
    },
    deploy(ready = true) {
      run.change({ revisions: [{ name: `orders-0000${run.revisions.length + 1}`, ready }, ...run.revisions] });
    },
  };
  const etag = () => `"${generation}"`;
  const refuse = (code: number, message: string) => ({ code, body: { error: { code, message } } });
  const denial = (permission: string) =>
    run.denied === permission && refuse(403, `Permission '${permission}' denied on resource '${SERVICE}'.`);

  function service() {
    const reconciling = looksUntilSettled-- > 0;
    if (!reconciling && !run.failure) observed = generation;
    const state = reconciling ? "RECONCILING" : observed === generation ? "SUCCEEDED" : "FAILED";
    return {
      name: SERVICE,
      uid: "0b5c1c9e",
      etag: etag(),
      generation: `${generation}`,
      observedGeneration: `${observed}`,
      reconciling,
      terminalCondition: { type: "Ready", state: `CONDITION_${state}`, message: run.failure },
      latestReadyRevision: `${SERVICE}/revisions/${run.revisions.find(({ ready }) => ready)?.name}`,
      traffic: run.traffic,
      scaling: run.scaling,
      template: { scaling: { maxInstanceCount: run.revisionMax } },
    };
  }

  /** One a page, whatever size is asked for, as the API may do. */
  function revisions(index: number) {
    const { name, ready } = run.revisions[index] ?? {};
    const revision = {
      name: `${SERVICE}/revisions/${name}`,
      createTime: new Date(Date.UTC(2027, 0, run.revisions.length - index)).toISOString(),
      conditions: [{ type: "Ready", state: ready ? "CONDITION_SUCCEEDED" : "CONDITION_FAILED" }],
      containers: [{ image: `shop/${name}`, env: [{ name: "DSN", value: "hunter2" }] }],
    };
    return { revisions: [revision], nextPageToken: index + 1 < run.revisions.length ? `${index + 1}` : "" };
  }

  function update(query: URLSearchParams, given: unknown) {
    const { data: body, error } = patchSchema.safeParse(given);
    if (!body) return refuse(400, `Invalid JSON payload received. ${error.message}`);
    if (body.etag && body.etag !== etag()) return refuse(409, "Conflict for resource 'orders'.");
    const [part, field = ""] = (query.get("updateMask") ?? "").split(".");
    if (part !== "traffic" && part !== "scaling") return refuse(400, "template: required field not present.");
    const traffic = part === "traffic" ? (body.traffic ?? []) : run.traffic;
    const scaling = part === "scaling" ? { ...run.scaling, [field]: body.scaling?.[field] ?? 0 } : run.scaling;
    if (traffic.reduce((sum, { percent = 0 }) => sum + percent, 0) !== 100)
      return refuse(400, "Percents must total 100.");
    for (const { type, revision } of traffic) {
      const known = type === LATEST ? !revision : run.revisions.some(({ name, ready }) => ready && name === revision);
      if (!known) return refuse(400, `Revision '${revision}' does not exist or is not ready.`);
    }
    if (Number(scaling.maxInstanceCount || Infinity) < Number(scaling.minInstanceCount)) {
      return refuse(400, "The minimum is above the maximum.");
    }
    if (query.get("validateOnly") !== "true") {
      Object.assign(run, { traffic, scaling });
      generation++;
      looksUntilSettled = 1;
    }
    return { code: 200, body: { name: "projects/shop-prod/locations/europe-west1/operations/1" } };
  }

  const server = await listen(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? "", server.url);
    const answer = ({ code, body }: { code: number; body: object }) =>
      response.writeHead(code).end(JSON.stringify(body, (_, value) => value || undefined));
    if (account.scopeOf(request.headers.authorization) !== "https://www.googleapis.com/auth/cloud-platform") {
      return answer(refuse(401, "Request had invalid authentication credentials."));
    }
    if (pathname === `/v2/${SERVICE}/revisions`) {
      return answer(denial("run.revisions.list") || { code: 200, body: revisions(Number(query.get("pageToken"))) });
    }
    if (pathname !== `/v2/${SERVICE}`) return answer(refuse(404, "Resource does not exist."));
    if (request.method === "GET") return answer(denial("run.services.get") || { code: 200, body: service() });

    const body = (await json(request)) as never;
    const { cut, meanwhile } = run.next;
    run.next = {};
    if (!query.has("validateOnly")) run.writes.push({ url: server.url + request.url, body });
    if (cut === "before") return response.destroy();
    await meanwhile?.();
    const result = denial("run.services.update") || update(query, body);
    return cut ? response.destroy() : answer(result);
  });
  onTestFinished(server.close);
  run.deploy();
  run.deploy();
  return Object.assign(run, { where: { project: "shop-prod", region: "europe-west1", url: server.url } });
}
