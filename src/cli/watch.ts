import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import type { Command } from "commander";
import { Refusal } from "../core/errors.ts";
import type { FeedEntry } from "../reports/feed.ts";
import type { TimelineEntry } from "../server/views.ts";
import { Client, withQuery } from "./client.ts";
import { incidentPath } from "./incidents.ts";
import { dim, oneLine, printError, yellow } from "./output.ts";
import { type RemoteOptions, remoteCommand, show } from "./remote.ts";
import { inLocalTime, localTime } from "./time-text.ts";

const RETRY_MS = 1000;

export function register(program: Command): void {
  remoteCommand(program, "watch [id]", "print events as they happen; for one incident, until it ends")
    .option("--after <position>", "start after this position of the journal (default: now, or the incident's start)")
    .action(watch);
}

async function watch(id: string | undefined, options: RemoteOptions & { readonly after?: string }): Promise<void> {
  const client = await Client.connect(options);
  const [first] = id === undefined ? [] : (await client.first<TimelineEntry>(`${incidentPath(id)}/events`, 1)).items;
  if (process.stderr.isTTY) printError(dim(`Watching ${client.url}. Ctrl-C ends it.`));
  for await (const entry of follow(client, options.after ?? (first && String(first.position - 1)))) {
    if (first && entry.stream !== first.stream) continue;
    const about = first ? "" : `${dim(oneLine(entry.stream))}  `;
    show(options, entry, ({ at, text }) => `${dim(localTime(at))}  ${about}${oneLine(inLocalTime(text))}`);
    if ((first && entry.type === "incident.resolved") || !process.stdout.writable) return;
  }
}

/** Once it has been connected, it outlasts the server, and goes on from the last event that it saw. */
async function* follow(client: Client, start: string | undefined): AsyncGenerator<FeedEntry> {
  let after = start;
  let state: "new" | "connected" | "lost" = "new";
  for (; ; await delay(RETRY_MS)) {
    const response = await client.send("GET", withQuery("/stream", { after })).catch((error) => {
      if (state === "new" || !(error instanceof Refusal) || error.kind !== "busy") throw error;
    });
    if (!response) continue;
    if (state === "lost") printError(dim("Connected again. Nothing was missed."));
    state = "connected";
    try {
      for await (const line of createInterface({ input: response })) {
        const entry: Partial<FeedEntry> = line.startsWith("data: ") ? JSON.parse(line.slice("data: ".length)) : {};
        if (entry.position !== undefined) {
          after = String(entry.position);
          yield entry as FeedEntry;
        } else if (line.startsWith("id: ") && after === undefined) after = line.slice("id: ".length);
      }
    } catch {
      // However the stream broke, the mend is to connect again.
    } finally {
      response.destroy();
    }
    state = "lost";
    printError(yellow("Lost the connection. Trying again…"));
  }
}
