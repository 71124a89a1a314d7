import { describeDecisions, replayDecisions } from "../agents/replay.ts";
import { loadConfig } from "../config/load.ts";
import { replayIncidents } from "../replay/replay.ts";
import type { AgentSpan, TelemetryStore } from "../telemetry/store.ts";
import { print, printJson } from "./output.ts";
import { loadRecording } from "./recording.ts";
import { incidentsText } from "./replay-text.ts";

export interface ReplayCommandOptions {
  readonly baseline?: string;
  readonly topology?: string;
  readonly config?: string;
  readonly json?: boolean;
}

export async function replayFiles(files: readonly string[], options: ReplayCommandOptions): Promise<void> {
  const config = await loadConfig(options.config);
  const bucketMs = config.detection.bucket;
  const baseline = options.baseline === undefined ? undefined : await baselineSpans(options.baseline, bucketMs);
  const source = await loadRecording(files, { topology: options.topology, bucketMs });
  try {
    const { first, last } = (await source.extent()) ?? { first: 0, last: 0 };
    const window = { from: first, to: last + 1 };
    const incidents = await replayIncidents({ source, config, window });
    const decisions = replayDecisions(await agentSpansOf(source), baseline, config.agents);
    if (options.json) {
      for (const incident of incidents) printJson(incident);
      for (const decision of decisions) printJson(decision);
    } else {
      print([incidentsText(incidents, window), describeDecisions(decisions)].filter(Boolean).join("\n\n"));
    }
  } finally {
    await source.close();
  }
}

async function baselineSpans(file: string, bucketMs: number): Promise<AgentSpan[]> {
  const store = await loadRecording([file], { bucketMs });
  return agentSpansOf(store).finally(() => store.close());
}

const SPAN_PAGE = 1000;

async function agentSpansOf(store: TelemetryStore): Promise<AgentSpan[]> {
  const spans: AgentSpan[] = [];
  for (;;) {
    const page = await store.agentSpans(spans.at(-1)?.position ?? 0, SPAN_PAGE);
    if (page.length === 0) return spans;
    spans.push(...page);
  }
}
