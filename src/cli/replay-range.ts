import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { parse } from "yaml";
import { messageOf, Refusal } from "../core/errors.ts";
import type { ReplayLine } from "../server/routes/replay.ts";
import { Client } from "./client.ts";
import { print, printJson } from "./output.ts";
import { statusLine } from "./progress.ts";
import type { RemoteOptions } from "./remote.ts";
import { changesText, incidentsText, progressText } from "./replay-text.ts";
import { timeOf } from "./time-option.ts";

export interface RangeReplayOptions extends RemoteOptions {
  readonly from: string;
  readonly to?: string;
  readonly config?: string;
}

export async function replayRange(options: RangeReplayOptions): Promise<void> {
  const request = {
    from: await timeOf("--from", options.from),
    to: await timeOf("--to", options.to),
    detection: options.config === undefined ? undefined : await detectionIn(options.config),
  };
  const lines = await linesOf(await (await Client.connect(options)).send("POST", "/replay", request));
  const last = lines.at(-1);
  if (last?.type !== "done") {
    throw new Refusal("busy", `The replay failed: ${last?.type === "error" ? last.error : "the server stopped."}`);
  }
  const incidents = lines.filter((line) => line.type === "incident");
  const changes = lines.filter((line) => line.type === "change");
  if (options.json) for (const line of [...incidents, ...changes]) printJson(line);
  else print(incidentsText(incidents, last) + (options.config ? `\n\n${changesText(changes, options.config)}` : ""));
}

/** The section as it is written, for the server to check. The rest of the file, with its secrets, stays here. */
async function detectionIn(file: string): Promise<unknown> {
  try {
    return parse(await readFile(file, "utf8"), { merge: true })?.detection ?? {};
  } catch (error) {
    throw new Refusal("invalid", `Cannot read the configuration ${file}: ${messageOf(error)}`);
  }
}

async function linesOf(input: Readable): Promise<ReplayLine[]> {
  const status = statusLine();
  const lines: ReplayLine[] = [];
  try {
    for await (const text of createInterface({ input })) {
      const line: ReplayLine = JSON.parse(text);
      if (line.type === "progress") status.show(progressText(line.share));
      else lines.push(line);
    }
  } catch (error) {
    lines.push({ type: "error", error: messageOf(error) });
  }
  status.clear();
  return lines;
}
