import { basename } from "node:path";
import { formatNumber } from "../core/format.ts";
import { openRecording, type Progress, type RecordingOptions } from "../telemetry/recording.ts";
import type { TelemetryStore } from "../telemetry/store.ts";
import { printError } from "./output.ts";
import { statusLine } from "./progress.ts";

/** `openRecording` for a command, with its progress and warnings on standard error. */
export async function loadRecording(
  files: readonly string[],
  options: Pick<RecordingOptions, "topology" | "bucketMs"> = {},
): Promise<TelemetryStore> {
  const status = statusLine();
  const onProgress = (progress: Progress): void => status.show(describe(progress));
  const onWarning = (message: string): void => {
    status.clear();
    printError(`Warning: ${message}`);
  };
  return openRecording(files, { ...options, onProgress, onWarning }).finally(status.clear);
}

function describe({ file, readBytes, totalBytes }: Progress): string {
  const share = readBytes <= totalBytes ? `${Math.floor((100 * readBytes) / totalBytes)}%, ` : "";
  return `Reading (${share}${formatNumber(readBytes / 1e6)} MB) ${basename(file)}`;
}
