import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { type TestSpan, traces } from "./otlp.ts";

export const GOOD = "1.0.0";
export const BAD = "2.0.0";

let lastTrace = 0;

/** A service to act on, with a caller in front of it. It fails while it runs the bad version, or is told to. */
export async function startPayments(name = "payments", environment = "") {
  const payments = {
    url: "",
    version: GOOD,
    previousVersion: "",
    failing: false,
    silent: false,
    healthy: true,
    /** What it does with a release: "drop" and "hang" apply it and never answer. */
    onRelease: "apply" as "apply" | "refuse" | "drop" | "hang" | "lose",
    /** A release is not dealt with until this resolves. */
    held: undefined as Promise<void> | undefined,
    releases: [] as { version: string; key: unknown }[],
    release(version: string) {
      [payments.previousVersion, payments.version] = [payments.version, version];
    },
    /** Requests through the caller, spread over a window. */
    traffic(from: number, to: number, requests = 30) {
      const spans = Array.from({ length: payments.silent ? 0 : requests }, (_, index): TestSpan[] => {
        const trace = ++lastTrace;
        const start = from + ((to - from - 40) * index) / requests;
        const error = payments.failing || payments.version === BAD ? "card declined" : undefined;
        const common = { trace, environment, error, name: "POST /pay" };
        const caller = { ...common, service: `${name}-web`, version: GOOD };
        const ms = 20 + (trace % 5);
        return [
          { ...caller, id: 1, start, ms: ms + 6 },
          { ...caller, id: 2, parent: 1, kind: "client", start: start + 2, ms: ms + 2 },
          { ...common, service: name, version: payments.version, id: 3, parent: 2, start: start + 3, ms },
        ];
      });
      return traces(...spans.flat());
    },
    /** Its probes and its rollback, as items of the configuration's lists. */
    declared(rollback: object = {}) {
      const target = { subject: name, environment };
      const state = `${name}_${environment}_state`;
      const action = {
        name: `roll-back-${name}${environment}`,
        title: `Roll ${name} back to {version}`,
        target,
        suits: ["bad-release"],
        arguments: { version: { type: "string", value: `probes.${state}.previousVersion` } },
        http: { url: `${payments.url}/release`, body: { version: "{version}" } },
        applied: `probes.${state}.version == args.version`,
        undo: { arguments: { version: `probes.${state}.version` } },
        ...rollback,
      };
      const probes = [
        { name: state, kind: "state", target, url: `${payments.url}/state` },
        { name: `${name}_${environment}_health`, kind: "health", target, url: `${payments.url}/health` },
      ];
      return { probes, actions: [action] };
    },
  };

  const server = createServer(async (request, response) => {
    const { version, previousVersion, onRelease } = payments;
    if (request.url === "/state") return response.end(JSON.stringify({ version, previousVersion }));
    if (request.url === "/health") return response.writeHead(payments.healthy ? 200 : 503).end();
    const body = (await json(request)) as { version: string };
    payments.releases.push({ ...body, key: request.headers["idempotency-key"] });
    await payments.held;
    if (onRelease === "refuse") return response.writeHead(500).end("registry is down");
    if (onRelease !== "lose") payments.release(body.version);
    if (onRelease === "apply") response.end();
    else if (onRelease !== "hang") response.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  payments.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return payments;
}
