import { createTenant } from "../../demo/dynatrace/tenant.ts";
import type { Payload } from "../../src/telemetry/store.ts";
import { toProtobuf } from "./otlp-protobuf.ts";

export const DT_TOKEN = "dt0s16.TEST.platform-token-for-tests";
export const DT_INGEST_TOKEN = "dt0c01.TEST.ingest-token-for-tests";

/** The demo's stand-in on a loopback port, with a record of the DQL that it is asked and a way to make it fail. */
export async function startTenant({ clock = Date.now, lagMs = 0 } = {}) {
  const tokens = new Map<string, string[] | "all">([
    [DT_TOKEN, "all"],
    [DT_INGEST_TOKEN, "all"],
  ]);
  const { app, ...inside } = createTenant({ tokens, clock, lagMs });
  app.addHook("preHandler", async (request, reply) => {
    const body = request.body as { query?: string; params?: { arguments?: { dqlQueryString?: string } } };
    const statement = body?.query ?? body?.params?.arguments?.dqlQueryString;
    if (statement) tenant.asked.push(statement);
    if (!request.url.includes("/otlp/")) await tenant.intercept?.(request, reply, statement);
  });
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  const post = (path: string, headers: object, body: BodyInit) =>
    fetch(url + path, { method: "POST", headers: { ...headers }, body });
  const tenant = {
    ...inside,
    url,
    tokens,
    asked: [] as string[],
    /** Runs before each request but OTLP, and may answer it. */
    intercept: undefined as undefined | ((request, reply, statement?: string) => unknown),
    settings: (more: object = {}) => ({ url, token: DT_TOKEN, ...more }),
    send: ({ signal = "traces", body }: Payload) =>
      post(
        `/api/v2/otlp/v1/${signal}`,
        { authorization: `Api-Token ${DT_INGEST_TOKEN}`, "content-type": "application/x-protobuf" },
        toProtobuf(signal, JSON.parse(new TextDecoder().decode(body))),
      ),
    post: (path: string, body: object) =>
      post(path, { authorization: `Bearer ${DT_TOKEN}`, "content-type": "application/json" }, JSON.stringify(body)),
    event: (event: object) => tenant.post("/platform/classic/environment-api/v2/events/ingest", event),
    close: () => app.close(),
  };
  return tenant;
}
