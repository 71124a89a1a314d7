import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import type { IncomingHttpHeaders } from "node:http";
import { finished, pipeline } from "node:stream/promises";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Client } from "./client.ts";
import { refuseIfThere } from "./new-file.ts";

/** Saves the answer to a POST, for its owner's eyes only. The file gets its name once it is whole and on disk. */
export async function download(
  client: Client,
  route: string,
  file: string,
): Promise<{ bytes: number; headers: IncomingHttpHeaders }> {
  refuseIfThere(file);
  const partial = `${file}.${process.pid}.part`;
  const output = createWriteStream(partial, { flags: "wx", mode: 0o600, flush: true });
  const closed = finished(output).catch(() => {});
  try {
    await new Promise((opened, failed) => output.once("open", opened).once("error", failed));
    const answer = await client.send("POST", route);
    await pipeline(answer, output);
    await rename(partial, file);
    return { bytes: output.bytesWritten, headers: answer.headers };
  } catch (error) {
    output.destroy();
    await closed;
    await rm(partial, { force: true });
    throw error instanceof Refusal ? error : new Refusal("invalid", `Cannot write ${file}: ${messageOf(error)}`);
  }
}
