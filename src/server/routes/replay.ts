import { PassThrough } from "node:stream";
import { z } from "zod";
import { messageOf, Refusal } from "../../core/errors.ts";
import { formatDuration } from "../../core/format.ts";
import { instant } from "../../core/schemas.ts";
import { floorTo, toInstant, toMs, type Window } from "../../core/time.ts";
import { detectionSchema } from "../../detect/settings.ts";
import { pastExpectations } from "../../incidents/store.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { compareIncidents, type IncidentChange } from "../../replay/compare.ts";
import { replayIncidents } from "../../replay/replay.ts";
import type { ReplayedIncident } from "../../replay/result.ts";
import type { Api } from "../api.ts";
import { shownTo } from "../viewers.ts";

const body = z.strictObject({
  from: instant,
  to: instant.optional(),
  detection: detectionSchema.optional().describe("Settings to try, as in nightdesk.yaml"),
});

/** A line of the answer. The last is "done", with the window that was replayed, or "error". */
export type ReplayLine =
  | ReplayedIncident
  | IncidentChange
  | { readonly type: "progress"; readonly share: number }
  | ({ readonly type: "done" } & Window)
  | { readonly type: "error"; readonly error: string };

export function replayRoutes(
  api: Api,
  { telemetry, config, journal, detection, maintenance, redact }: Nightdesk,
): void {
  let running = false;
  const summary = "Replay a stored time range, as JSON lines. Changes nothing";

  api.post("/replay", { config: { allow: "viewer" }, schema: { summary, body } }, async (request, reply) => {
    const tried = request.body.detection;
    if (tried && tried.bucket % config.detection.bucket !== 0) {
      const stored = formatDuration(config.detection.bucket);
      throw new Refusal("invalid", `The stored buckets are ${stored} wide, so the bucket must be a multiple of that.`);
    }
    const window = await storedPartOf(request.body, tried?.bucket ?? config.detection.bucket);
    const expectations = await pastExpectations(journal.db);
    if (running) throw new Refusal("busy", "Another replay is running. Try again when it has ended.");
    running = true;

    const lines = new PassThrough();
    const send = (line: ReplayLine): void =>
      void lines.write(`${shownTo(request.principal, JSON.stringify(line), redact)}\n`);
    const abandoned = new AbortController();
    lines.once("close", () => abandoned.abort());
    const passes = tried ? [tried, config.detection] : [config.detection];

    async function replay(): Promise<void> {
      const results: ReplayedIncident[][] = [];
      let percent = 0;
      const onProgress = (share: number): void => {
        const reached = Math.floor((100 * (results.length + share)) / passes.length);
        if (reached > percent) send({ type: "progress", share: reached / 100 });
        percent = reached;
      };
      for (const settings of passes) {
        const options = { source: telemetry, window, expectations, onProgress, signal: abandoned.signal };
        const muted = { ...settings, maintenance: [...settings.maintenance, ...maintenance.opened()] };
        results.push(await replayIncidents({ ...options, config: { ...config, detection: muted } }));
      }
      const [incidents = [], present] = results;
      for (const line of [...incidents, ...(present ? compareIncidents(present, incidents) : [])]) send(line);
      send({ type: "done", ...window });
    }

    void replay()
      .catch((error) => send({ type: "error", error: redact(messageOf(error)) }))
      .finally(() => {
        running = false;
        lines.end();
      });
    return reply.type("application/x-ndjson").send(lines);
  });

  async function storedPartOf({ from, to }: z.output<typeof body>, bucketMs: number): Promise<Window> {
    const extent = await telemetry.extent();
    if (!extent) throw new Refusal("invalid", "No telemetry is stored yet.");
    if (to !== undefined && to <= from) throw new Refusal("invalid", "The end of the range must be after its start.");
    const end = Math.min(floorTo(detection.through(), bucketMs), extent.last + 1);
    const window = { from: Math.max(toMs(from), extent.first), to: to === undefined ? end : Math.min(toMs(to), end) };
    if (window.from < window.to) return window;
    const stored = `${toInstant(extent.first)} to ${toInstant(Math.max(extent.first, end))}`;
    throw new Refusal("invalid", `Nothing is stored for that range. What can be replayed runs from ${stored}.`);
  }
}
