import { expect, onTestFinished } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { serve } from "../../src/server/serve.ts";
import type { Payload } from "../../src/telemetry/store.ts";
import { apiAt, TOKEN } from "./api.ts";
import { scratch } from "./cli.ts";

export const BUCKET = 30_000;
export const INGEST_TOKEN = "test-ingest-token";

export interface Sender {
  traffic(from: number, to: number): Payload;
}

/** A whole server in this process, on real stores and a clock that only the test moves. It ends with the test. */
export async function openStage(settings: object, senders: Sender[] = [], environment: Record<string, string> = {}) {
  const dataDir = scratch();
  const errors: string[] = [];
  let now = Date.parse("2027-03-01T12:00:00Z");
  const start = (sections: object) =>
    serve({
      host: "127.0.0.1",
      port: 0,
      dataDir,
      config: parseConfig(JSON.stringify(sections), "nightdesk.yaml", {}),
      tokens: { administrator: TOKEN, ingest: INGEST_TOKEN },
      environment,
      clock: () => now,
      log: (message) => errors.push(message),
    });
  const server = await start(settings);

  const stage = {
    server,
    dataDir,
    /** What the server logged. A test that expects some empties it. */
    errors,
    api: apiAt(server.url),
    now: () => now,
    setClockBack(ms: number) {
      now -= ms;
    },
    /** Lets every step that is due run to its end. */
    async settle() {
      const { desk, detection } = stage.server.nightdesk;
      await desk.idle();
      await Promise.allSettled(detection.outside.map((outside) => outside.advance(now)));
      await desk.alerts.watch();
      await desk.watch();
      await desk.watchReports();
      await desk.wake();
      await desk.idle();
    },
    /** Moves time on, with the senders' traffic, `stepMs` at a time. */
    async pass(ms: number, stepMs = ms) {
      for (const end = now + ms; now < end; ) {
        const stepEnd = Math.min(end, now + stepMs);
        const payloads: Payload[] = [];
        for (let from = now; from < stepEnd; from += BUCKET) {
          payloads.push(...senders.map((sender) => sender.traffic(from, Math.min(stepEnd, from + BUCKET))));
        }
        await Promise.all(payloads.map((payload) => stage.server.nightdesk.telemetry.ingest(payload)));
        now = stepEnd;
        await stage.settle();
      }
    },
    /** Every incident in full, oldest first. */
    async incidents() {
      const { items } = await stage.api.get("/incidents");
      return Promise.all(items.toReversed().map(({ id }) => stage.api.get(`/incidents/${id}`)));
    },
    /** The one incident that there must be. */
    async incident() {
      const all = await stage.incidents();
      expect(all.map(({ title }) => title)).toHaveLength(1);
      return all[0];
    },
    async decide({ id, digest }: { id: string; digest: string }, verb: string, more: object = {}) {
      const approval = await stage.api.post(`/approvals/${id}/${verb}`, { digest, ...more });
      await stage.settle();
      return approval;
    },
    /** `meanwhile` runs while no server does. */
    async restart(sections = settings, meanwhile?: () => unknown) {
      await stage.server.close();
      await meanwhile?.();
      stage.server = await start(sections);
      stage.api = apiAt(stage.server.url);
      await stage.settle();
    },
  };
  onTestFinished(async () => {
    await stage.server.close();
    expect(errors).toEqual([]);
  });
  return stage;
}
