import type { Config } from "../config/schema.ts";
import { randomId } from "../core/digest.ts";
import { Refusal } from "../core/errors.ts";
import { instant } from "../core/schemas.ts";
import { ceilTo, SECOND, toInstant, toMs } from "../core/time.ts";
import type { Diagnosis } from "../investigate/diagnosis.ts";
import type { RecordedConduct } from "../replay/conduct.ts";
import { renderDiagnosis } from "./diagnose-text.ts";
import { refuseIfThere, writeNewFile } from "./new-file.ts";
import { print, printJson } from "./output.ts";
import { whileShowing } from "./progress.ts";
import { loadRecording } from "./recording.ts";

export interface DiagnoseOptions {
  readonly at?: string;
  readonly topology?: string;
  readonly config?: string;
  readonly html?: string;
  readonly json?: boolean;
}

/** Finer than a server's, because a recording may hold only a minute or two of trouble. */
const BUCKET_MS = 10 * SECOND;

export async function diagnoseFiles(files: readonly string[], options: DiagnoseOptions): Promise<void> {
  const onset = options.at === undefined ? undefined : parseOnset(options.at);
  if (options.html !== undefined) refuseIfThere(options.html);
  const config = options.config === undefined ? undefined : await configIn(options.config);
  const bucketMs = Math.min(config?.detection.bucket ?? BUCKET_MS, BUCKET_MS);
  const reviewer = process.env.NIGHTDESK_MODEL?.trim()
    ? await (await import("./diagnose-review.ts")).openReviewer(config)
    : undefined;
  // The store starts on its own thread, so the engine loads meanwhile.
  const [source, { diagnose }, { Probes }, { Reader }, { withSelfCheck }] = await Promise.all([
    loadRecording(files, { topology: options.topology, bucketMs }),
    import("../investigate/diagnose.ts"),
    import("../investigate/probes.ts"),
    import("../investigate/reader.ts"),
    import("../investigate/self-check/self-check.ts"),
  ]);
  let agents: RecordedConduct | undefined;
  try {
    const { first, last } = (await source.extent()) ?? { first: 0, last: 0 };
    const until = ceilTo(last + 1, bucketMs);
    if ((await source.agentSpans(0, 1)).length > 0) {
      const { recordedConduct } = await import("../replay/conduct.ts");
      agents = await recordedConduct(source, config ?? (await configIn()), { from: onset ?? first, to: until });
    }
    const reader = new Reader({
      source: agents?.source ?? source,
      probes: new Probes([]),
      clock: Date.now,
      newId: randomId,
    });
    const isOutside = onset !== undefined && (onset < first || onset > last);
    const computed = isOutside
      ? outsideRecording(onset, first, last)
      : withSelfCheck(
          await whileShowing(
            "Diagnosing…",
            diagnose({ onset, earliest: first, until, signals: agents?.signals }, reader, () => {}),
          ),
          reader,
        );
    if (!options.json) print(renderDiagnosis(computed, reader.evidence));
    const reviewed = isOutside ? undefined : await reviewer?.(computed, reader, !options.json);
    const result = reviewed ?? { ...computed, evidence: reader.evidence };
    if (options.json) printJson(result);
    if (options.html !== undefined) {
      const { diagnosisHtml } = await import("../reports/diagnosis/html.ts");
      await writeNewFile(options.html, diagnosisHtml(result, config?.secrets ?? []));
    }
  } finally {
    await agents?.close();
    await source.close();
  }
}

function parseOnset(text: string): number {
  const parsed = instant.safeParse(text);
  if (!parsed.success) throw new Refusal("invalid", `--at: ${parsed.error.issues[0]?.message}`);
  return toMs(parsed.data);
}

async function configIn(file?: string): Promise<Config> {
  const { loadConfig } = await import("../config/load.ts");
  return loadConfig(file);
}

function outsideRecording(onset: number, first: number, last: number): Diagnosis {
  return {
    confidence: "inconclusive",
    summary: `Inconclusive: ${toInstant(onset)} is outside the recording, which runs from ${toInstant(first)} to ${toInstant(last)}. Give --at a time inside it, or leave it out.`,
    faultClass: "unknown",
    onsetAt: toInstant(onset),
    suspects: [],
    symptoms: [],
    ruledOut: [],
    gaps: [],
  };
}
