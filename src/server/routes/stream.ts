import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { z } from "zod";
import { ACCESS_STREAM } from "../../access/events.ts";
import { isUpkeep } from "../../audit/events.ts";
import { SECOND } from "../../core/time.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { type FeedEntry, narrate } from "../../reports/feed.ts";
import type { Journal } from "../../state/journal.ts";
import type { Api } from "../api.ts";
import { tokenIn } from "../auth.ts";
import { shownTo } from "../viewers.ts";

const HEARTBEAT_MS = 10 * SECOND;
const EVENTS_PER_READ = 200;

const position = z.coerce.number().int().min(0).optional();

export function streamRoutes(api: Api, { journal, ticks, credentials, redact, onError }: Nightdesk): void {
  const streams = new Set<ServerResponse>();
  api.addHook("preClose", async () => {
    for (const stream of streams) stream.destroy();
  });

  const schema = {
    summary: "Follow the journal, as server-sent events",
    headers: z.looseObject({ "last-event-id": position }),
    querystring: z.object({ after: position.describe("A position to start after. Default: now") }),
  };
  api.get(
    "/stream",
    { config: { allow: "viewer" }, exposeHeadRoute: false, schema },
    async ({ headers, query, principal }, reply) => {
      const head = await journal.head();
      const start = Math.min(headers["last-event-id"] ?? query.after ?? head, head);
      const stream = reply.hijack().raw;
      stream.writeHead(200, {
        "content-type": "text/event-stream",
        "cache-control": "no-store",
        "x-accel-buffering": "no",
      });
      // The id gives a client that has seen no event yet a place to resume from.
      stream.write(`retry: 1000\nid: ${start}\nevent: tick\ndata: {}\n\n`);

      const tick = (): void => void (stream.writableNeedDrain || stream.write("event: tick\ndata: {}\n\n"));
      const heartbeat = setInterval(tick, HEARTBEAT_MS);
      const isWelcome = (): Promise<boolean> => credentials.isStillGood(tokenIn(headers.authorization as string));
      const closed = new AbortController();
      streams.add(stream.once("close", () => closed.abort()));
      ticks.on("tick", tick);
      try {
        for await (const entry of follow(journal, start, isWelcome, closed.signal)) {
          const message = `id: ${entry.position}\ndata: ${shownTo(principal, JSON.stringify(entry), redact)}\n\n`;
          if (!stream.write(message)) await once(stream, "drain", closed);
        }
      } catch (error) {
        if (!closed.signal.aborted) onError(error);
      } finally {
        clearInterval(heartbeat);
        ticks.off("tick", tick);
        streams.delete(stream);
        stream.destroy();
      }
    },
  );
}

async function* follow(
  journal: Journal,
  start: number,
  isWelcome: () => Promise<boolean>,
  signal: AbortSignal,
): AsyncGenerator<FeedEntry> {
  for await (const events of journal.follow<{ type: string }>(start, EVENTS_PER_READ, signal)) {
    if (events.some(({ stream }) => stream === ACCESS_STREAM) && !(await isWelcome())) return;
    const news = events.filter((event) => !isUpkeep(event));
    yield* await narrate(journal.db, news);
  }
}
