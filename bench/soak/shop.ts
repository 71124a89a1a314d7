import { randomBytes, randomUUID } from "node:crypto";
import { SECOND } from "../../src/core/time.ts";

export const SERVICES = ["cart", "orders", "payments", "search"];
const REQUESTS_PER_SECOND = 10;
/** Pods come and go, and each brings new resources and new streams of metrics. */
const POD_LIFE_MS = 15 * SECOND;

const nanos = (ms: number): string => `${Math.round(ms)}000000`;
const hex = (bytes: number): string => randomBytes(bytes).toString("hex");

function attributesOf(fields: Record<string, string>): object[] {
  return Object.entries(fields).map(([key, stringValue]) => ({ key, value: { stringValue } }));
}

/** Services that each have a front end. One fails from a bad release until it is rolled back. */
export class Shop {
  readonly #releases = new Map(SERVICES.map((name) => [name, { serial: 1, isBad: false }]));

  release(service: string, isBad: boolean): { version: string; previousVersion: string } {
    const serial = (this.#releases.get(service)?.serial ?? 0) + 1;
    this.#releases.set(service, { serial, isBad });
    return { version: `${serial}.0`, previousVersion: `${serial - 1}.0` };
  }

  /** The last second of one service, as OTLP/JSON by signal. Ids, users, URLs and log lines never repeat. */
  second(service: string, now: number): Record<"traces" | "logs" | "metrics", object> {
    const { serial = 0, isBad = false } = this.#releases.get(service) ?? {};
    const pod = `${service}-${Math.floor(now / POD_LIFE_MS)}`;
    const resourceOf = (name: string, version: number): object => ({
      attributes: attributesOf({
        "service.name": name,
        "service.version": `${version}.0`,
        "service.instance.id": pod,
        "k8s.pod.name": pod,
      }),
    });
    const requests = Array.from({ length: REQUESTS_PER_SECOND }, (_, index) => {
      const [traceId, user] = [hex(16), randomUUID()];
      const [start, ms] = [now - SECOND + index * 90, 20 + Math.random() * 5];
      const spanOf = (kind: number, depth: number, parent?: { spanId: string }) => ({
        ...{ traceId, spanId: hex(8), parentSpanId: parent?.spanId, kind, name: "GET /users/{id}" },
        startTimeUnixNano: nanos(start + depth),
        endTimeUnixNano: nanos(start + ms + 4 - depth),
        status: isBad ? { code: 2, message: `no such user ${user}` } : {},
        attributes: attributesOf({ "user.id": user, "url.path": `/users/${user}`, [`flag.${hex(3)}`]: "on" }),
      });
      const front = spanOf(2, 0);
      const call = spanOf(3, 1, front);
      const line = { timeUnixNano: nanos(start), severityNumber: 9, traceId, body: { stringValue: `Served ${user}` } };
      return { front: [front, call], back: spanOf(2, 2, call), line };
    });
    const resource = resourceOf(service, serial);
    const point = { timeUnixNano: nanos(now), asDouble: 40 + Math.random(), attributes: attributesOf({ pod }) };
    const metrics = [{ name: "queue.depth", gauge: { dataPoints: [point] } }];
    return {
      traces: {
        resourceSpans: [
          {
            resource: resourceOf(`${service}-web`, 1),
            scopeSpans: [{ spans: requests.flatMap(({ front }) => front) }],
          },
          { resource, scopeSpans: [{ spans: requests.map(({ back }) => back) }] },
        ],
      },
      logs: { resourceLogs: [{ resource, scopeLogs: [{ logRecords: requests.map(({ line }) => line) }] }] },
      metrics: { resourceMetrics: [{ resource, scopeMetrics: [{ metrics }] }] },
    };
  }
}
