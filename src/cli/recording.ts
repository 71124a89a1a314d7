import { basename } from "node:path";
import { formatNumber } from "../core/format.ts";
import { openRecording, type Progress, type RecordingOptions } from "../telemetry/recording.ts";
import type { TelemetryStore } from "../telemetry/store.ts";

const REDRAW_MS = 100;
const CLEAR_LINE = "\r\x1b[2K";

/** `openRecording` for a command. All goes to standard error, and progress only to a terminal. */
export async function loadRecording(
  files: readonly string[],
  options: Pick<RecordingOptions, "topology" | "bucketMs"> = {},
): Promise<TelemetryStore> {
  const { stderr } = process;
  const clear = stderr.isTTY ? CLEAR_LINE : "";
  let drawnAt = 0;

  function onProgress(progress: Progress): void {
    if (!stderr.isTTY || Date.now() - drawnAt < REDRAW_MS) return;
    drawnAt = Date.now();
    // A line that wraps cannot be cleared.
    stderr.write(clear + describe(progress).slice(0, (stderr.columns || 80) - 1));
  }

  function onWarning(message: string): void {
    stderr.write(`${clear}Warning: ${message}\n`);
  }

  try {
    return await openRecording(files, { ...options, onProgress, onWarning });
  } finally {
    stderr.write(clear);
  }
}

function describe({ file, readBytes, totalBytes }: Progress): string {
  const share = readBytes <= totalBytes ? `${Math.floor((100 * readBytes) / totalBytes)}%, ` : "";
  return `Reading (${share}${formatNumber(readBytes / 1e6)} MB) ${basename(file)}`;
}
