import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { request } from "undici";
import { findProgram } from "../../test/support/programs.ts";
import { freePort, type Launcher } from "./program.ts";

export interface Jaeger {
  readonly launch: Launcher;
  /** How many spans its exporter has written to Badger. */
  stored(): Promise<number>;
  post(body: Buffer): Promise<void>;
}

/**
 * Jaeger's own config-badger.yaml, on loopback, less what would cost it anything here: the archive store, the gRPC
 * receiver, and the detailed level of its own metrics. As there, Badger does not sync its writes.
 */
export async function jaeger(): Promise<Jaeger> {
  const [otlp, grpc, metrics] = [await freePort(), await freePort(), await freePort()];
  const at = (port: number): { endpoint: string } => ({ endpoint: `127.0.0.1:${port}` });
  const launch: Launcher = ({ folder, port }) => {
    const badger = { directories: { keys: "data", values: "data" }, ephemeral: false, ttl: { spans: "48h" } };
    const prometheus = { host: "127.0.0.1", port: metrics };
    const config = {
      service: {
        extensions: ["jaeger_storage", "jaeger_query"],
        pipelines: { traces: { receivers: ["otlp"], processors: ["batch"], exporters: ["jaeger_storage_exporter"] } },
        telemetry: { metrics: { level: "basic", readers: [{ pull: { exporter: { prometheus } } }] } },
      },
      extensions: {
        jaeger_query: { storage: { traces: "store" }, http: at(port), grpc: at(grpc) },
        jaeger_storage: { backends: { store: { badger } } },
      },
      receivers: { otlp: { protocols: { http: at(otlp) } } },
      processors: { batch: {} },
      exporters: { jaeger_storage_exporter: { trace_storage: "store" } },
    };
    writeFileSync(join(folder, "jaeger.yaml"), JSON.stringify(config));
    const env = { OTEL_TRACES_SAMPLER: "always_off" };
    return { command: findProgram("jaeger"), args: ["--config", "jaeger.yaml"], env, ready: "/api/services" };
  };
  return {
    launch,
    async stored() {
      const text = await (await request(`http://127.0.0.1:${metrics}/metrics`)).body.text();
      return Number(/^otelcol_exporter_sent_spans\S* (\S+)$/m.exec(text)?.[1] ?? 0);
    },
    async post(body) {
      const headers = { "content-type": "application/x-protobuf" };
      const reply = await request(`http://127.0.0.1:${otlp}/v1/traces`, { method: "POST", headers, body });
      const answer = await reply.body.text();
      if (reply.statusCode !== 200) throw new Error(`Jaeger gave ${reply.statusCode}: ${answer}`);
    },
  };
}
