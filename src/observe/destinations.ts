import { z } from "zod";
import { endpointFields } from "../core/http.ts";
import type { OtlpSignal } from "../telemetry/records.ts";
import type { TelemetryStore } from "../telemetry/store.ts";

/** An OTLP/HTTP endpoint, less the /v1/traces that each signal adds. */
export const exportSchema = z.strictObject(endpointFields);

export interface Destination {
  /** Names its cursors. */
  readonly name: string;
  /** Throws when it is worth trying again. Otherwise gives the reason, if the data was refused for good. */
  send(signal: OtlpSignal, body: Uint8Array): Promise<string | undefined>;
}

export function ownStore(store: Pick<TelemetryStore, "ingest">): Destination {
  return {
    name: "store",
    async send(signal, body) {
      await store.ingest({ signal, encoding: "protobuf", gzip: false, body, authenticated: true });
      return undefined;
    },
  };
}

/** These blame the data. A wrong credential or address is mended by a person, so the data waits for that. */
const FINAL_STATUSES = new Set([400, 413]);

export function otlpEndpoint({ url, headers, timeout }: z.output<typeof exportSchema>): Destination {
  return {
    name: "export",
    async send(signal, body) {
      const response = await fetch(`${url.replace(/\/+$/, "")}/v1/${signal}`, {
        method: "POST",
        headers: { ...headers, "content-type": "application/x-protobuf" },
        body,
        redirect: "error",
        signal: AbortSignal.timeout(timeout),
      });
      await response.body?.cancel();
      const problem = `Exporting ${signal} to ${new URL(url).host} got HTTP ${response.status}.`;
      if (!response.ok && !FINAL_STATUSES.has(response.status)) throw new Error(problem);
      return response.ok ? undefined : problem;
    },
  };
}
